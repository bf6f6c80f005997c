import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout } from 'node:timers/promises'
import { system } from '../../../lib/process/system/system.ts'
import { guardianOf } from '../../support/ps.ts'
import { cpuSeconds, interleave, row, time } from '../measure.ts'
import { warmPm2 } from '../pm2.ts'

const SERVER = `require('node:http').createServer((_, r) => r.end('ok')).listen(process.env.PORT, '127.0.0.1', () => {
  process.send?.('ready')
  console.log('ready')
})`
const NAMES = ['a', 'b', 'c']
const services = Object.fromEntries(
  NAMES.map((name, i) => [name, { run: 'node server.js', needs: NAMES.slice(0, i).slice(-1) }]),
)
const apps = NAMES.map((name, i) => ({ name, script: 'server.js', wait_ready: true, env: { PORT: 31_001 + i } }))
const IDLE_SECONDS = 20

/** Three Node services started in order: alone, under pm2 with a warm daemon, and under harness. */
export async function* measure(box) {
  const yaml = box.repository(
    { 'server.js': SERVER, 'harness.config.yaml': { services }, 'pm2.json': { apps } },
    'yaml',
  )
  const typescript = box.repository(
    {
      'server.js': SERVER,
      'harness.config.ts': `const config: object = ${JSON.stringify({ services })}\nexport default config`,
    },
    'typescript',
  )
  const pm2 = await warmPm2(box, yaml)
  try {
    const ours = (checkout) => async () => {
      const figures = {}
      for (const command of ['up', 'status', 'env', 'ports', 'down']) {
        figures[command] = await time(() => checkout.harness(command, { reject: true }))
      }
      return figures
    }
    const { bare, peer, ...configs } = await interleave(25, {
      bare: () => startBare(box, yaml),
      peer: async () => ({
        up: await time(() => pm2.run('start', 'pm2.json')),
        status: await time(() => pm2.run('jlist')),
        down: await time(() => pm2.run('delete', 'all')),
      }),
      YAML: ours(yaml),
      TypeScript: ours(typescript),
    })
    yield row('the three services alone', bare)
    for (const [name, ms] of Object.entries(configs)) {
      yield row(`\`up\` above that, ${name} config`, ms.up - bare, {
        beside: ['`pm2 start`', peer.up - bare],
        atMost: 1 / 2,
      })
      for (const command of ['status', 'env', 'ports']) {
        yield row(`\`${command}\`, ${name} config`, ms[command], {
          beside: ['`pm2 jlist`', peer.status],
          atMost: 1 / 2,
        })
      }
      yield row(`\`down\`, ${name} config`, ms.down, { beside: ['`pm2 delete`', peer.down], atMost: 1 / 3 })
    }
    yield* idle(yaml, pm2)
  } finally {
    await pm2.run('kill')
  }
}

async function startBare(box, checkout) {
  const children = []
  const ms = await time(async () => {
    for (const port of [31_011, 31_012, 31_013]) {
      children.push(spawn('node', ['server.js'], { cwd: checkout.path, env: { ...box.env, PORT: port } }))
      await once(children.at(-1).stdout, 'data')
    }
  })
  await Promise.all(children.map((child) => child.kill() && once(child, 'exit')))
  return ms
}

async function* idle(checkout, pm2) {
  await pm2.run('start', 'pm2.json')
  const { supervisorPid, services } = await checkout.json('up')
  const ours = [supervisorPid, guardianOf(supervisorPid)]
  const megabytes = async (...pids) => [...(await system.memory(pids)).values()].reduce((a, b) => a + b) / 2 ** 20
  const memory = async (when) =>
    row(`supervisor and guardian, memory ${when}`, await megabytes(...ours), {
      unit: 'MB',
      beside: ['pm2 daemon', await megabytes(pm2.pid)],
      atMost: 1 / 2,
    })
  yield memory('once up')
  // V8 shrinks an idle heap, 8 or 16 seconds after its last work.
  await setTimeout(20_000)
  const before = cpuSeconds(supervisorPid)
  await setTimeout(IDLE_SECONDS * 1000)
  const percent = ((cpuSeconds(supervisorPid) - before) / IDLE_SECONDS) * 100
  yield memory('40 s later')
  const server = (await system.processes()).findLast(({ group }) => group === services.a.pid)
  yield row('one of the three-line services, memory then', await megabytes(server.pid), { unit: 'MB' })
  yield row('idle supervisor, share of a core', percent, { unit: '%', under: 0.1 })
}
