import { createRequire } from 'node:module'
import { createConnection } from 'mysql2/promise'
import { interleave, row, time } from '../measure.ts'

const TABLES = Array.from({ length: 40 }, (_, index) => `t${index}`)

/** Every table but the first refers to one of the others, as an app's do. */
const MIGRATION = TABLES.map(
  (table, index) => `CREATE TABLE ${table} (id int AUTO_INCREMENT PRIMARY KEY, parent int, name text, made datetime
    ${index > 0 ? `, FOREIGN KEY (parent) REFERENCES t${index >> 2} (id)` : ''});`,
).join('\n')

function fill(rows) {
  const values = Array.from(
    { length: rows / TABLES.length },
    (_, n) => `(${n + 1}, '${String(n).padStart(32, 'x')}', '2020-01-01')`,
  )
  return TABLES.map((table) => `INSERT INTO ${table} (parent, name, made) VALUES ${values.join()};`).join('\n')
}

const WRITES =
  "INSERT INTO t3 (name) VALUES ('new'); UPDATE t20 SET name = 'changed' WHERE id = 1; DELETE FROM t30 WHERE id = 2"

export async function* measure(box) {
  box.linkPackages()
  const { createDatabase } = createRequire(`${box.dir}/`)('worktree-harness')
  for (const rows of [20_000, 200_000]) {
    const config = { database: { engine: 'mysql', migrate: 'migration.sql' }, seeds: { full: 'seed.sql' } }
    const files = { 'migration.sql': MIGRATION, 'seed.sql': fill(rows), 'harness.config.yaml': config }
    const cwd = box.repository(files, `mysql${rows}`).path
    // Both are on one throwaway server, which doesn't wait for the disk.
    const [plain, db] = [await createDatabase({ cwd }), await createDatabase({ cwd })]
    const [theirs, ours] = await Promise.all(
      [plain, db].map(({ url }) => createConnection({ uri: url, multipleStatements: true })),
    )
    const refill = `SET foreign_key_checks = 0; ${TABLES.map((table) => `TRUNCATE ${table};`).join('')} ${fill(rows)}`
    const times = await interleave(rows === 20_000 ? 15 : 5, {
      async refill() {
        await theirs.query(WRITES)
        return time(() => theirs.query(refill))
      },
      async reset() {
        await ours.query(WRITES)
        return time(() => db.reset())
      },
    })
    await Promise.all([theirs.end(), ours.end()])
    await Promise.all([plain.drop(), db.drop()])
    const what = `MySQL's \`reset()\` after writes to three tables; 40 tables, ${rows.toLocaleString('en')} rows`
    yield row(what, times.reset, { beside: ['TRUNCATE and refill', times.refill], atMost: 1 / 5 })
  }
}
