import { createRequire } from 'node:module'
import { createClient } from '@redis/client'
import { interleave, row, time } from '../measure.ts'

/** Strings, hashes, lists and sorted sets. A quarter of the keys have a time to live. */
export const commandsFor = (keys) =>
  Array.from({ length: keys }, (_, n) => {
    const kinds = [`SET key:${n} value-${n} EX 3600`, `HSET key:${n} id ${n} name user-${n}`, `RPUSH key:${n} a b c`]
    return (kinds[n % 4] ?? `ZADD key:${n} 1 a 2 b`).split(' ')
  })

export const textOf = (commands) => commands.map((command) => `${command.join(' ')}\r\n`).join('')

export async function* measure(box) {
  box.linkPackages()
  const { createDatabase } = createRequire(`${box.dir}/`)('worktree-harness')
  for (const keys of [1000, 10_000]) {
    const commands = commandsFor(keys)
    const seeds = { full: { steps: 'redis-cli -u "$DATABASE_URL" --pipe < keys.txt', inputs: 'keys.txt' } }
    const files = { 'keys.txt': textOf(commands), 'harness.config.yaml': { database: { engine: 'redis' }, seeds } }
    const db = await createDatabase({ cwd: box.repository(files, `keys${keys}`).path })
    const client = await createClient({ url: db.url }).connect()
    const afterWrites = (restore) => async () => {
      await client.multi().set('new', '1').del('key:0').hSet('key:1', 'name', 'changed').exec()
      const taken = await time(restore)
      if ((await client.dbSize()) !== keys || !(await client.exists('key:0'))) throw new Error('It is not the seed')
      return taken
    }
    const times = await interleave(keys === 1000 ? 21 : 7, {
      refill: afterWrites(() => Promise.all([['FLUSHALL'], ...commands].map((command) => client.sendCommand(command)))),
      reset: afterWrites(() => db.reset()),
    })
    client.destroy()
    await db.drop()
    const goal = { beside: ['FLUSHALL and a pipelined refill', times.refill], under: keys / 200 }
    yield row(`Redis's \`reset()\`; ${keys.toLocaleString('en')} keys`, times.reset, goal)
  }
}
