import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { log, LOGS } from '../../runner/samples.ts'
import { interleave, row, time } from '../measure.ts'

const PEAK = `process.on('exit', () => require('fs').writeFileSync('peak', String(process.resourceUsage().maxRSS / 1024)))`
const NOISE = '\x1b[32m[db]\x1b[0m INSERT INTO items (name, price) VALUES ($1, $2) 0.4ms'

function manyFiles(count) {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`src/${index % 500}/${index}.js`, '']))
}

export async function* measure(box) {
  const shop = box.repository({ 'harness.config.yaml': { test: 'true' }, 'peak.js': PEAK })
  const bare = box.repository({}, 'bare')
  const large = box.repository({ 'harness.config.yaml': { test: 'true' }, ...manyFiles(50_000) }, 'large')
  const { node, command, configured, unconfigured, inLarge } = await interleave(15, {
    node: () => time(() => shop.run(process.execPath, ['-e', '0'])),
    command: () => time(() => shop.run('/bin/sh', ['-c', 'true'])),
    configured: () => time(() => shop.harness('test')),
    unconfigured: () => time(() => bare.harness('test', '--run', 'true')),
    inLarge: () => time(() => large.harness('test')),
  })
  const goal = { beside: ['a bare Node start', node], atMost: 3 }
  yield row('`test` overhead', configured - command, goal)
  yield row('`test --run` overhead, no config', unconfigured - command, goal)
  yield row('`test` overhead, 50,000 files', inLarge - command, goal)

  for (const [name, exitCode] of [
    ['pass', 0],
    ['fail', 1],
  ]) {
    const { stdout } = await shop.harness('test', '--run', `cat ${join(LOGS, `vitest/${name}.log`)}; exit ${exitCode}`)
    const beside = ["Vitest's agent reporter", Buffer.byteLength(log(`agent-mode/vitest/${name}`))]
    yield row(`\`test\` output, ${name}ing run`, Buffer.byteLength(stdout) + 1, { unit: 'bytes', beside, atMost: 0.5 })
  }

  /** A red run, whose output is all read, and whose log is capped. */
  const flood = async (producer) => {
    const args = ['--require', './peak.js', box.bin, 'test', '--run', `${producer}; exit 1`]
    const ms = await time(() => shop.run(process.execPath, args))
    return { ms, peak: Number(readFileSync(join(shop.path, 'peak'), 'utf8')) }
  }
  const line = await flood(`head -c 100000000 /dev/zero | tr '\\0' x`)
  const tenth = await flood(`yes '${NOISE}' | head -c 100000000`)
  const whole = await flood(`yes '${NOISE}' | head -c 1000000000`)
  yield row('`test` memory, one 100 MB line', line.peak, { unit: 'MB', under: 150 })
  yield row('`test` memory, 1 GB of output', whole.peak, { unit: 'MB', under: 150 })
  yield row('`test` time, 1 GB of output', whole.ms, { beside: ['100 MB', tenth.ms], atMost: 12 })
}
