import { userInfo } from 'node:os'
import { HarnessError } from '../../errors/error.ts'
import { newNonce } from '../../home/nonce.ts'
import { configuredUrl, urlError } from '../existing.ts'
import type { Builder } from '../snapshots/snapshot.ts'
import type { CopyRequest } from '../store.ts'
import { addressOn, serverName } from './address.ts'
import { OLDEST_MAJOR } from './binaries.ts'
import { administer, majorOf } from './connect.ts'
import { exists, recordHolding } from './resource.ts'
import { createEmpty, seal, trackedNames, type Template } from './templates.ts'

/** `database.url`, with every part spelled out, since the stack's own PG variables will hide the inherited ones. */
export function serverUrl(request: CopyRequest): string {
  const variables = request.environment({})
  const example = 'postgres://user:password@127.0.0.1:5432/postgres'
  const url = configuredUrl(request, { title: 'Postgres', scheme: /^postgres(ql)?:\/\//, example })
  // It would win over the path, and send every stack to one database.
  if (url.searchParams.has('dbname'))
    throw urlError(request, 'has a dbname parameter', `Name the database in the path, as in ${example}`)
  url.hostname ||= 'localhost'
  url.port ||= '5432'
  url.username ||= encodeURIComponent(url.searchParams.get('user') ?? variables.PGUSER ?? userInfo().username)
  url.password ||= encodeURIComponent(variables.PGPASSWORD ?? '')
  return url.pathname.length > 1 ? url.href : addressOn(url.href, 'postgres').url
}

/** The major version of a server, if it is one that the project can use. */
export async function requireVersion({ database }: CopyRequest, server: string): Promise<number> {
  const major = await administer(server, majorOf)
  if (database.version ? major === database.version : major >= OLDEST_MAJOR) return major
  throw new HarnessError({
    code: 'config',
    message: `The server at ${serverName(server)} runs Postgres ${major}, not ${database.version ?? `${OLDEST_MAJOR} or later`}`,
    hint: `Point ${database.key}.url at another server, or change ${database.key}.version`,
  })
}

/** On an existing server, a snapshot's database is a template there. */
export async function templateBuilder(request: CopyRequest, server: string): Promise<Builder<Pick<Template, 'name'>>> {
  return {
    version: ['postgres', await requireVersion(request, server), serverName(server), new URL(server).username],
    keeps: ['postgres-holding'],
    isWhole: ({ name }) => administer(server, (client) => exists(client, { type: 'DATABASE', name })),
    async build({ scope: { dir, owner }, seed }) {
      const name = `harness_seed_${newNonce()}`
      for (const each of [name, ...trackedNames(name)]) {
        recordHolding(dir, { nonce: owner.nonce }, { server, type: 'DATABASE', name: each })
      }
      await administer(server, (client) =>
        createEmpty(client, name, `the snapshots of ${request.project.name}`, request.database),
      )
      await seed(addressOn(server, name))
      await administer(server, (client) => seal(client, name))
      return { name }
    },
  }
}
