import type { Watch } from './watch.ts'

const TABLES = `
  SELECT oid::regclass::text AS name FROM pg_class
  WHERE relkind = 'r' AND relnamespace::regnamespace::text = ANY (current_schemas(false))`

/** Every row names the transaction that wrote it, so a table's newest one tells whether it was written again. */
export async function watchPostgres(url: string): Promise<Watch> {
  const before = await newestWrites(url)
  const parts = [...before.keys()]
  return {
    parts,
    async rewritten() {
      const after = await newestWrites(url)
      return parts.filter((name) => after.get(name) !== before.get(name))
    },
  }
}

async function newestWrites(url: string): Promise<Map<string, string>> {
  const { withClient } = await import('../../stores/postgres/connect.ts')
  return withClient(url, async (client) => {
    const writes = new Map<string, string>()
    for (const { name } of (await client.query(TABLES)).rows) {
      const [{ newest }] = (await client.query(`SELECT max(xmin::text::bigint) AS newest FROM ${name}`)).rows
      if (newest !== null) writes.set(name, newest)
    }
    return writes
  })
}
