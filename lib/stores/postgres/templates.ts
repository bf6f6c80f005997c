import { escapeIdentifier, escapeLiteral, type Client } from 'pg'
import type { Database } from '../../config/project.ts'
import { addressOn, databaseIn } from './address.ts'
import { codeOf, factsOf, HarnessError } from '../../errors/error.ts'
import { expecting } from '../../errors/expected.ts'
import { administer, lockName, majorOf } from './connect.ts'
import { drop, exists, mark } from './resource.ts'
import { copySettings } from './settings.ts'

/** A sealed database that holds a seed. */
export interface Template {
  server: string
  name: string
  /** Without fsync, copying files is faster than logging blocks. */
  throwaway?: boolean
}

/** The server has no such locale, or it is for another encoding. */
const BAD_LOCALE = ['42809', '22023']

/**
 * One session in a template would stall every clone for five seconds, and then fail it. So this admits no more, and
 * ends those that joined during the build, such as an extension's scheduler, as far as the role may.
 */
export async function seal(client: Client, name: string): Promise<void> {
  await client.query(`ALTER DATABASE ${escapeIdentifier(name)} ALLOW_CONNECTIONS false`)
  const { rows } = await client.query<{ pid: number }>('SELECT pid FROM pg_stat_activity WHERE datname = $1', [name])
  for (const { pid } of rows) await client.query('SELECT pg_terminate_backend($1)', [pid]).catch(expecting(['42501']))
}

/** Makes the database that `url` names in a new private cluster. */
export function createFirst(database: Database, url: string): Promise<void> {
  const name = databaseIn(url)
  return administer(addressOn(url, 'template1').url, async (client) => {
    if (name === 'postgres') await client.query('DROP DATABASE postgres')
    await create(client, name, database)
  })
}

/** The same in a cluster that is in use. */
export async function createGuest(database: Database, url: string): Promise<void> {
  const name = databaseIn(url)
  await administer(addressOn(url, 'template1').url, async (client) => {
    if (!(await exists(client, { type: 'DATABASE', name }))) await create(client, name, database)
  })
}

async function create(client: Client, name: string, { key, locale }: Database): Promise<void> {
  const inLocale = locale ? `LOCALE ${escapeLiteral(locale)}` : ''
  await client.query(`CREATE DATABASE ${escapeIdentifier(name)} TEMPLATE template0 ${inLocale}`).catch((error) => {
    if (!locale || !BAD_LOCALE.includes(codeOf(error) ?? '')) throw error
    throw new HarnessError({
      code: 'config',
      message: `${key}.locale is ${locale}, which Postgres refuses: ${factsOf(error).message}`,
      hint: "Choose a UTF-8 one that locale -a lists on the server's machine, or add it there, as with locale-gen",
    })
  })
}

/** `owner` is a folder, for the mark. */
export async function createEmpty(client: Client, name: string, owner: string, database: Database): Promise<void> {
  await lockName(client, name)
  await create(client, name, database)
  await mark(client, { type: 'DATABASE', name }, owner)
}

export async function clone(client: Client, template: Template, name: string, owner: string): Promise<void> {
  await lockName(client, name)
  const strategy = template.throwaway && (await majorOf(client)) >= 15 ? 'STRATEGY file_copy' : ''
  await client.query(
    `CREATE DATABASE ${escapeIdentifier(name)} TEMPLATE ${escapeIdentifier(template.name)} ${strategy}`,
  )
  await mark(client, { type: 'DATABASE', name }, owner)
  await client.query(copySettings(escapeLiteral(template.name), escapeLiteral(name)))
}

/** Gives a database's name to a new clone. If that fails, as it does while the database is open, it stays as it is. */
export function replaceWithClone(template: Template, name: string, owner: string): Promise<void> {
  const next = `${name}_next`
  return administer(template.server, async (client) => {
    await clone(client, template, next, owner)
      .then(() => client.query(`DROP DATABASE ${escapeIdentifier(name)}`))
      .then(() => client.query(`ALTER DATABASE ${escapeIdentifier(next)} RENAME TO ${escapeIdentifier(name)}`))
      .finally(() => drop(client, { type: 'DATABASE', name: next }))
  })
}

/** The names of the databases that `trackedTemplate` may add to a template: its result, and its draft. */
export function trackedNames(name: string): [tracked: string, draft: string] {
  return [`${name}_tracked`, `${name}_draft`]
}

/** A template whose clones can be reset. It is made at first need, so that no other clone has the bookkeeping. */
export async function trackedTemplate(template: Template, owner: string): Promise<Template> {
  const [name, draft] = trackedNames(template.name)
  await administer(template.server, async (client) => {
    await lockName(client, name)
    if (await exists(client, { type: 'DATABASE', name })) return
    await drop(client, { type: 'DATABASE', name: draft })
    await clone(client, template, draft, owner)
    const { track } = await import('./reset/ledger.ts')
    await track(addressOn(template.server, draft))
    await seal(client, draft)
    await client.query(`ALTER DATABASE ${escapeIdentifier(draft)} RENAME TO ${escapeIdentifier(name)}`)
  })
  return { ...template, name }
}
