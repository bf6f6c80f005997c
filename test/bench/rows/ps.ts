import { useMacTools } from '../../support/macos.ts'
import { interleave, row } from '../measure.ts'

const SERVER = `require('node:http').createServer((_, r) => r.end('ok')).listen(process.env.PORT, '127.0.0.1')`
const services = Object.fromEntries(['a', 'b', 'c'].map((name) => [name, 'node server.js']))

/** How often macOS's code runs ps and lsof, counted by the stand-ins for them. */
export async function* measure(box) {
  // The supervisor lists its descendants now and then, whatever else runs, so `status` has stand-ins of its own.
  const [alone, shared] = [useMacTools(box, 'alone'), useMacTools(box)]
  const main = box.repository({ 'server.js': SERVER, 'harness.config.yaml': { services } })
  const count = (command, tools) => async () => {
    const options = { env: { HARNESS_PS_TOOLS: tools.dir }, reject: true }
    return (await tools.callsDuring(() => main.harness(command, options))).length
  }
  const runs = await interleave(9, {
    up: count('up', shared),
    status: count('status', alone),
    down: count('down', shared),
  })
  for (const [command, most] of Object.entries({ up: 6, status: 0, down: 6 })) {
    yield row(`runs of \`ps\` and \`lsof\` for \`${command}\`, three services`, runs[command], {
      unit: 'runs',
      under: most + 1,
    })
  }
}
