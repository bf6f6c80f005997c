import { HarnessError } from '../../errors/error.ts'
import { newNonce } from '../../home/nonce.ts'
import { configuredUrl, urlError } from '../existing.ts'
import type { Builder } from '../snapshots/snapshot.ts'
import type { Address, CopyRequest } from '../store.ts'
import { addressOn, serverName } from './address.ts'
import { administer, select } from './connect.ts'
import { createDatabase, databaseExists } from './databases.ts'
import { COPYING, definitionsOf, labelOf } from './definitions.ts'
import { isSupported, nameOf, releaseIn } from './programs.ts'
import { recordDatabase } from './resource.ts'

const FORM = { title: 'MySQL', scheme: /^(mysql2?|mariadb):\/\//, example: 'mysql://user:password@127.0.0.1:3306' }

/** On an existing server, a snapshot's data is a database there, to clone. */
export interface Template {
  template: string
}

/** `database.url`, without the database that it may name, which is never used. */
export function existingServer(request: CopyRequest): string {
  const url = configuredUrl(request, FORM)
  if (!url.username) throw urlError(request, 'names no user', `Write it like ${FORM.example}`)
  url.port ||= '3306'
  return addressOn(url.href).url
}

/** The server's product and version, if it is one that the project can use. */
export async function requireVersion({ database: { key, version } }: CopyRequest, server: string): Promise<string> {
  const [row] = await administer(server, (client) => select<{ text: string }>(client, 'SELECT version() AS text'))
  const release = releaseIn(row?.text ?? '')
  if (release && isSupported(release) && (!version || parseInt(release.version) === version)) return nameOf(release)
  const wanted = version ? `version ${version}` : 'MySQL 8.0, MariaDB 10.5 or later'
  throw new HarnessError({
    code: 'config',
    message: `The server at ${serverName(server)} runs ${release ? nameOf(release) : row?.text}, not ${wanted}`,
    hint: `Point ${key}.url at another server${version ? `, or change ${key}.version` : ''}`,
  })
}

export async function templateBuilder(request: CopyRequest): Promise<Builder<Template>> {
  const server = existingServer(request)
  const release = await requireVersion(request, server)
  return {
    version: [release, serverName(server), new URL(server).username, request.database.locale],
    keeps: ['mysql-database'],
    isWhole: ({ template }) => databaseExists(addressOn(server, template)),
    async build({ scope: { dir, owner }, seed }) {
      const template = `harness_seed_${newNonce()}`
      const address = addressOn(server, template)
      recordDatabase({ dir, lifetime: { nonce: owner.nonce } }, address)
      await createDatabase(request, address)
      await seed(address)
      await requireSelfContained(address)
      return { template }
    },
  }
}

/** In a clone, the name of a template would go on leading to that template, and not to the stack's own database. */
export function requireSelfContained({ url }: Address): Promise<void> {
  return administer(url, async (client) => {
    await client.query(COPYING)
    const found = (await definitionsOf(client)).find(({ create }) => /harness_seed_[\da-f]{16}`?\./.test(create))
    if (!found) return
    throw new HarnessError({
      code: 'config',
      message: `The ${labelOf(found)} names one of the stack's databases, which has another name in each copy`,
      hint: "Keep what it uses in the same database, and leave the database's name out",
    })
  })
}
