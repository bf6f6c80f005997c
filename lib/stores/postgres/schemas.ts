import { escapeIdentifier, type Client } from 'pg'
import { HarnessError } from '../../errors/error.ts'
import type { PostgresAddress } from './address.ts'
import { administer, lockName } from './connect.ts'
import { EXTENSIONS, LOCK_EXTENSIONS, OPEN_EXTENSIONS } from './extensions.ts'
import { mark } from './resource.ts'

/** `shared` are further schemas for the search path. */
export function schemaAddress(server: string, schema: string, shared: string[] = []): PostgresAddress {
  const url = new URL(server)
  const pin = `-csearch_path=${[schema, EXTENSIONS, ...shared].join(',')}`
  const options = [url.searchParams.get('options'), pin].filter(Boolean).join(' ')
  // libpq doesn't read "+" as a space, which rules out URLSearchParams for writing.
  const others = url.search.split(/[?&]/).filter((pair) => pair && !/^(options|schema)=/.test(pair))
  url.search = [...others, `options=${encodeURIComponent(options)}`].join('&')
  return { url: url.href, schema }
}

/** The schemas that hold extensions and no tables. One with tables on the path could be mistaken for a stack's. */
export async function extensionSchemas(client: Client): Promise<string[]> {
  const { rows } = await client.query<{ nspname: string }>(`
    SELECT nspname FROM pg_namespace n
    WHERE oid IN (SELECT extnamespace FROM pg_extension) AND nspname ~ '^(?!pg_|harness_)[a-z_][a-z0-9_]*$'
      AND NOT EXISTS (
        SELECT FROM pg_class c WHERE relnamespace = n.oid AND relkind IN ('r', 'p')
          AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'))
    ORDER BY 1`)
  return rows.map(({ nspname }) => nspname)
}

export async function createSchema(client: Client, name: string, owner: string): Promise<void> {
  await lockName(client, name)
  // Or the last stack to leave could drop extensions that this one's steps have just found.
  await client.query(`${LOCK_EXTENSIONS} CREATE SCHEMA ${escapeIdentifier(name)}`)
  await mark(client, { type: 'SCHEMA', name }, owner)
}

/** Runs a command step, which harness can't confine. It shares the extensions it made, and fails if it strayed. */
export function keptInside({ url, schema }: PostgresAddress, step: string, run: () => Promise<void>): Promise<void> {
  return administer(url, async (client) => {
    const names = async (query: string, ...values: unknown[]): Promise<string[]> =>
      (await client.query<{ name: string }>(query, values)).rows.map(({ name }) => name)
    const outside = `
      SELECT nspname || '.' || relname AS name FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p') AND nspname !~ '^(pg_|harness_)'`
    const before = new Set(await names(outside))
    await run()
    const made = 'SELECT extname AS name FROM pg_extension WHERE extrelocatable AND extnamespace = to_regnamespace($1)'
    for (const name of await names(made, schema)) {
      await client.query(`${OPEN_EXTENSIONS} ALTER EXTENSION ${escapeIdentifier(name)} SET SCHEMA ${EXTENSIONS}`)
    }
    const strays = (await names(outside)).filter((name) => !before.has(name))
    if (strays.length === 0) return
    throw new HarnessError({
      code: 'step-failed',
      message: `The step ${step} made ${strays.slice(0, 3).join(', ')} outside its own schema, where every stack shares it`,
      hint: 'Drop that, and point the tool at $DATABASE_SCHEMA or remove database.isolation',
    })
  })
}
