import { HarnessError } from '../../../errors/error.ts'
import { configuredUrl, urlError } from '../../existing.ts'
import type { CopyRequest } from '../../store.ts'
import { RANGE, serverName } from '../address.ts'
import { OLDEST_MAJOR } from '../binary.ts'
import { administer } from '../connect.ts'
import { CLAIMS_NUMBER } from './claims.ts'

/** The database's `url`, with its port spelled out. */
export function serverUrl(request: CopyRequest): string {
  const example = 'redis://user:password@127.0.0.1:6379/0?databases=8-14'
  const url = configuredUrl(request, { title: 'Redis', scheme: /^rediss?:\/\/[^/?#]+(\/\d*)?(\?.*)?$/, example })
  // In some clients it would win, and send every stack to one database.
  const parameter = ['db', 'username', 'password'].find((name) => url.searchParams.has(name))
  if (parameter) throw urlError(request, `has a ${parameter} parameter`, `Write it like ${example}`)
  // A database that is empty now may be another program's, and keys don't say who wrote them.
  if (!/^\d{1,4}(-\d{1,4})?$/.test(url.searchParams.get(RANGE) ?? '') && !isService(request)) {
    const hint = `harness empties them, so add only numbers that no other program uses, as in ?${RANGE}=8-14. For a private server, remove the url`
    throw urlError(request, 'does not say which numbered databases are for harness', hint)
  }
  url.port ||= '6379'
  return url.href
}

/** Whether the server is one of the stack's services, and so goes with the stack's data. */
export function isService({ database }: CopyRequest): boolean {
  return database.needs.length > 0
}

/** Refuses a server on which stacks can't be kept apart. Returns its versions. */
export function requireFit({ database }: CopyRequest, server: string): Promise<string[]> {
  const refuse = (problem: string): never => {
    throw new HarnessError({
      code: 'config',
      message: `The Redis server at ${serverName(server)} can't keep stacks apart: ${problem}`,
      hint: `Point ${database.key}.url at another server, or remove it for a private one`,
    })
  }
  const lacking = (problem: string) => (error: HarnessError) => {
    if (error.code !== 'database-refused') throw error
    return refuse(problem)
  }
  return administer(server, async (send) => {
    await send('SELECT', CLAIMS_NUMBER).catch(lacking(`it has fewer than ${CLAIMS_NUMBER + 1} numbered databases`))
    const versions = (await send<Buffer>('INFO', 'server')).toString().match(/(?<=^(redis|valkey)_version:)\S+/gm) ?? []
    if (parseInt(versions[0] ?? '0') < OLDEST_MAJOR) refuse(`it is older than Redis ${OLDEST_MAJOR}`)
    await Promise.all([send('ACL', 'LIST'), send('CLIENT', 'LIST'), send('EVAL', 'return', 0)]).catch(
      lacking("the url's user may not run ACL, CLIENT LIST and EVAL"),
    )
    return versions
  })
}
