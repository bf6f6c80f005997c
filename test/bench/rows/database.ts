import { createRequire } from 'node:module'
import { createInterface } from 'node:readline'
import { setTimeout } from 'node:timers/promises'
import { Client } from 'pg'
import { interleave, row, time } from '../measure.ts'
import { upInNewWorktree } from '../new-worktree.ts'

const TABLES = Array.from({ length: 40 }, (_, index) => `t${index}`)

/** Every table but the first refers to one of the others, as an app's do. */
const MIGRATION = TABLES.map(
  (table, index) => `CREATE TABLE ${table} (
    id serial PRIMARY KEY, parent int ${index > 0 ? `REFERENCES t${index >> 2}` : ''}, name text, made timestamptz);`,
).join('\n')

const fill = (rows) =>
  TABLES.map(
    (table) => `INSERT INTO ${table} (parent, name, made)
      SELECT n, md5(n::text), '2020-01-01' FROM generate_series(1, ${rows / TABLES.length}) n;`,
  ).join('\n')

const WRITES =
  "INSERT INTO t3 (name) VALUES ('new'); UPDATE t20 SET name = 'changed' WHERE id = 1; DELETE FROM t30 WHERE id = 2"

const files = (rows, config = {}) => ({
  'migration.sql': MIGRATION,
  'seed.sql': fill(rows),
  'harness.config.yaml': {
    database: { engine: 'postgres', migrate: 'migration.sql' },
    seeds: { full: 'seed.sql' },
    ...config,
  },
})

export async function* measure(box) {
  box.linkPackages()
  const library = createRequire(`${box.dir}/`)('worktree-harness')
  for (const rows of [20_000, 200_000])
    yield* betweenTests(library, box.repository(files(rows), `rows${rows}`).path, rows)
  yield* fromAnyLanguage(library, box.repository(files(20_000), 'workers'))
  yield* newWorktree(box)
}

async function* betweenTests({ createDatabase, startStack }, cwd, rows) {
  // A stack's database has none of a reset's triggers, which would slow the refill.
  const plain = await startStack({ cwd })
  const db = await createDatabase({ cwd })
  const [theirs, ours] = [new Client(plain.databaseUrl), new Client(db.url)]
  await Promise.all([theirs.connect(), ours.connect()])
  const small = rows === 20_000
  const times = await interleave(small ? 15 : 5, {
    async refill() {
      await theirs.query(WRITES)
      return time(() => theirs.query(`TRUNCATE ${TABLES.join()} RESTART IDENTITY; ${fill(rows)}`))
    },
    async reset() {
      await ours.query(WRITES)
      return time(() => db.reset())
    },
    async create() {
      let made
      const taken = await time(async () => (made = await createDatabase({ cwd })))
      // The test that it is for.
      await setTimeout(small ? 150 : 400)
      await made.drop()
      return taken
    },
  })
  const count = small ? 30 : 10
  const inARow = await time(async () => {
    for (let made = 0; made < count; made++) await (await createDatabase({ cwd })).drop()
  })
  await Promise.all([theirs.end(), ours.end()])
  await Promise.all([db.drop(), plain.stop()])

  const size = `40 tables, ${rows.toLocaleString('en')} rows`
  const beside = ['TRUNCATE and refill', times.refill]
  yield row(`\`reset()\` after writes to three tables; ${size}`, times.reset, { beside, atMost: 1 / 5 })
  yield row(`\`createDatabase\` between tests; ${size}`, times.create, { beside, atMost: 1 / 40 })
  yield row(`\`createDatabase\` and \`drop\`, back to back; ${size}`, (1000 * count) / inARow, { unit: 'a second' })
}

async function* fromAnyLanguage({ createDatabase }, checkout) {
  const db = await createDatabase({ cwd: checkout.path })
  const child = checkout.harness('db')
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  const { env } = JSON.parse((await answers.next()).value)
  const clients = [new Client(db.url), new Client(env.DATABASE_URL)]
  await Promise.all(clients.map((client) => client.connect()))
  const afterWrites = (client, reset) => () => client.query(WRITES).then(() => time(reset))
  const times = await interleave(31, {
    library: afterWrites(clients[0], () => db.reset()),
    command: afterWrites(clients[1], async () => {
      child.stdin.write('reset\n')
      const { value } = await answers.next()
      if (!JSON.parse(value).reset) throw new Error(value)
    }),
  })
  await Promise.all(clients.map((client) => client.end()))
  child.stdin.end()
  await Promise.all([child, db.drop()])
  const what = '`reset` through `harness db`; 40 tables, 20,000 rows'
  yield row(what, times.command, { beside: ['the library', times.library], under: times.library + 2 })
}

async function* newWorktree(box) {
  const services = { api: 'node server.js' }
  const times = await interleave(5, {
    seeded: upInNewWorktree(box, 'seeded', files(20_000, { services })),
    bare: upInNewWorktree(box, 'bare', { 'harness.config.yaml': { services } }),
  })
  const what = '`up` in a new worktree: what a seeded Postgres adds, from a built snapshot'
  yield row(what, times.seeded - times.bare, { under: 500 })
}
