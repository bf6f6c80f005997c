import { cpSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { system } from '../../../lib/process/system/system.ts'
import { crowd, interleave, row, time } from '../measure.ts'

const idle = (count) =>
  Array.from({ length: count }, (_, n) => [`s${n}`, { run: 'echo up; exec sleep 600', ready: { log: 'up' } }])
const config = (count) => ({ 'harness.config.yaml': { services: Object.fromEntries(idle(count)) } })
const COMMANDS = ['up', 'status', 'status --all', 'sweep', 'down']

/** What each command costs on a crowded machine, beside the same command on an empty one. */
export async function* measure(box) {
  const main = box.repository(config(3))
  const alone = await cycle(main)
  const rows = (what, crowded, commands) =>
    commands.map((command) => row(`\`${command}\`, ${what}`, crowded[command], { beside: ['alone', alone[command]] }))

  yield* rows('30 services instead of 3', await cycle(box.repository(config(30), 'wide')), ['up', 'status', 'down'])

  const disperse = await crowd()
  yield* rows('2,000 other processes', await cycle(main), ['up', 'status', 'down'])
  disperse()

  for (let n = 0; n < 50; n++) await main.worktree(`worktree-${n}`).json('up')
  yield* rows('50 running worktrees', await cycle(main), COMMANDS)
  yield row('`sweep --all` of those 50', await time(() => main.json('sweep', '--all', '--purge')))

  const stack = dirname(dirname((await main.json('up')).runtimeDir))
  await main.json('down')
  for (let n = 0; n < 500; n++)
    cpSync(stack, `${stack}-${n}`, { recursive: true, filter: (path) => !lstatSync(path).isFIFO() })
  yield* rows('500 stopped stacks', await cycle(main), COMMANDS)
  await main.json('sweep', '--all', '--purge')

  yield* flood(box, alone)
}

async function cycle(checkout) {
  const { figures } = await interleave(7, {
    async figures() {
      const ms = {}
      for (const command of COMMANDS)
        ms[command] = await time(() => checkout.harness(...command.split(' '), { reject: true }))
      return ms
    },
  })
  return figures
}

async function* flood(box, alone) {
  const checkout = box.repository(
    {
      rate: '',
      'flood.js': `const chunk = ('x'.repeat(99) + '\\n').repeat(5000), start = Date.now()
        let sent = 0
        setInterval(() => {
          while (sent < (Date.now() - start) * 50_000 && process.stdout.writableLength === 0) process.stdout.write(chunk), sent += chunk.length
          require('fs').writeFileSync('rate', String(sent / (Date.now() - start) / 1000).padEnd(30), { flag: 'r+' })
        }, 10)`,
      'harness.config.yaml': { services: { flood: { run: 'exec node flood.js', port: false } } },
    },
    'flood',
  )
  const { supervisorPid, services } = await checkout.json('up')
  await setTimeout(10_000)
  const logs = dirname(services.flood.log)
  const what = 'a service logging 50 MB/s for 10 s'
  yield row(`supervisor memory, ${what}`, (await system.memory([supervisorPid])).get(supervisorPid) / 2 ** 20, {
    unit: 'MB',
  })
  yield row(
    'its logs on disk',
    readdirSync(logs).reduce((sum, file) => sum + statSync(join(logs, file)).size, 0) / 2 ** 20,
    { unit: 'MB' },
  )
  for (const command of ['status', 'down']) {
    yield row(`\`${command}\` meanwhile`, await time(() => checkout.json(command)), {
      beside: ['alone', alone[command]],
    })
  }
  yield row('the rate that it reached', Number(readFileSync(join(checkout.path, 'rate'), 'utf8')), { unit: 'MB/s' })
}
