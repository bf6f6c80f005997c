import { HarnessError } from '../../../errors/error.ts'
import { recordResource, type Lifetime, type Resource } from '../../../ownership/resources.ts'
import { digest } from '../../../worktree/identity.ts'
import { numberIn, RANGE, serverName, urlOn } from '../address.ts'
import { administer, type Send } from '../connect.ts'

// On somebody else's server, a stack or copy claims one of the numbered databases that its url hands over. Two things on the
// server say whose it is, since each can be lost: a field of a hash, which FLUSHALL deletes, and a user who may select
// only that number, whom a restart forgets.

export interface Claim {
  server: string
  /** It holds a digest or a nonce that is its owner's alone. */
  name: string
}

/** The numbered database with the hash. */
export const CLAIMS_NUMBER = 15

const HASH = 'harness:databases'

/** Short, since every `up` and `test` sweeps. */
const TIMEOUT = 2

/** Takes the first of the numbers after the name that is empty and unclaimed. */
const CLAIM = `
  for index = 2, #ARGV do
    local number = ARGV[index]
    if redis.pcall('SELECT', number).ok and redis.call('DBSIZE') == 0 then
      redis.call('SELECT', ${CLAIMS_NUMBER})
      if redis.call('HSETNX', '${HASH}', number, ARGV[1]) == 1 then return tonumber(number) end
    end
  end`

/** Empties a database, unless another has claimed it. */
const EMPTY = `
  redis.call('SELECT', ${CLAIMS_NUMBER})
  if (redis.call('HGET', '${HASH}', ARGV[2]) or ARGV[1]) ~= ARGV[1] then return end
  if ARGV[3] == 'release' then redis.call('HDEL', '${HASH}', ARGV[2]) end
  redis.call('SELECT', ARGV[2])
  redis.call('FLUSHDB')`

/** All that reaches beyond one numbered database. */
const FORBIDDEN = '@admin flushall swapdb move copy migrate function script|flush script|kill select'.split(' ')

/** Returns the record's name. */
export function recordClaim(dir: string, lifetime: Lifetime, claim: Claim): string {
  const label = `Redis database of ${claim.name} on ${serverName(claim.server)}`
  const name = `${claim.name}-${digest(label, 6)}`
  recordResource<Resource & Claim>(dir, name, { kind: 'redis-claim', label, lifetime, isScarce: true, ...claim })
  return name
}

/** The number of an empty database that is now the claim's: the one that it had, or else `wanted`, or any. */
export function claimEmpty({ server, name }: Claim, wanted?: number): Promise<number> {
  return administer(server, async (send) => {
    const owners = await ownersOn(send)
    const earlier = owners.find(([, owner]) => owner === name)?.[0]
    if (earlier !== undefined && earlier === (wanted ?? earlier)) {
      await send('EVAL', EMPTY, 0, name, earlier)
      return earlier
    }
    const clients = (await send<Buffer>('CLIENT', 'LIST')).toString()
    const isUnused = (number: number): boolean =>
      !owners.some(([taken]) => taken === number) && !clients.includes(` db=${number} `)
    const numbers = wanted ? [wanted] : numbersOn(server).filter(isUnused)
    const number = await send<number | null>('EVAL', CLAIM, 0, name, ...numbers)
    if (number) return number
    throw new HarnessError({
      code: 'busy',
      message: wanted
        ? `Database ${wanted} of the Redis server at ${serverName(server)} has keys that harness did not put there`
        : `The Redis server at ${serverName(server)} has no numbered database left that is harness's, empty and unused`,
      hint: `${wanted ? 'Move them to another number' : 'Each worktree, checkpoint and test copy takes one. Hand over more in the url'}, or for a private server, remove the database's url`,
    })
  })
}

/** Those that the url hands over with `?databases=8-14`, highest first. A service's url needn't. */
export function numbersOn(server: string): number[] {
  const [first = 1, last = first] = (new URL(server).searchParams.get(RANGE) ?? '1-1000').split('-').map(Number)
  const all = Array.from({ length: last - first + 1 }, (_, index) => last - index)
  return all.filter((number) => ![0, CLAIMS_NUMBER, numberIn(server)].includes(number))
}

/** Whether a database is still the claim's. On a server that `isOwn`, any keys in it prove that. */
export function holds({ server, name }: Claim, number: number, isOwn: boolean): Promise<boolean> {
  return administer(server, async (send) => {
    const owner = (await ownersOn(send)).find(([taken]) => taken === number)?.[1]
    await send('SELECT', number)
    if (owner ? owner !== name : !isOwn || (await send('DBSIZE')) === 0) return false
    await send('SELECT', CLAIMS_NUMBER)
    await send('HSETNX', HASH, number, name)
    return true
  })
}

/** Makes the user for a claimed database, and returns that user's URL. */
export async function admit(
  { server, name }: Claim,
  { number, password }: { number: number; password: string },
  isOwn: boolean,
): Promise<string> {
  // Channels belong to the whole server. These have the number or a task's id in their names. A pattern that is
  // subscribed to must be listed as it is.
  const celerys = ['celery.pidbox', 'celeryev/*', 'celeryev/worker.*'].map((channel) => `/${number}.${channel}`)
  const apart = [`__keyspace@${number}__:*`, 'celery-task-meta-*', ...celerys]
  const channels = (isOwn ? ['*'] : apart).map((pattern) => `&${pattern}`)
  const commands = ['+@all', ...FORBIDDEN.map((command) => `-${command}`), `+select|${number}`]
  const rules = ['reset', 'on', `>${password}`, 'allkeys', 'resetchannels', ...channels, ...commands]
  await administer(server, (send) => send('ACL', 'SETUSER', name, ...rules))
  return Object.assign(new URL(urlOn(server, number)), { username: name, password }).href
}

/** Deleting the user ends its connections, so nothing writes after the keys have gone. */
export function releaseClaim({ server, name }: Claim): Promise<void> {
  const release = async (send: Send): Promise<void> => {
    const number = (await ownersOn(send)).find(([, owner]) => owner === name)?.[0]
    // Sent together, so that a kill can't come between them.
    await Promise.all([send('ACL', 'DELUSER', name), number && send('EVAL', EMPTY, 0, name, number, 'release')])
  }
  return administer(server, release, TIMEOUT)
}

/** Each claimed number with its owner's name, by the hash and then by the users. */
async function ownersOn(send: Send): Promise<[number: number, name: string][]> {
  await send('SELECT', CLAIMS_NUMBER)
  const [fields, users] = await Promise.all([send<Buffer[]>('HGETALL', HASH), send<Buffer[]>('ACL', 'LIST')])
  const inHash = fields.flatMap((field, index) => (index % 2 === 0 ? [[field, fields[index + 1]]] : []))
  const ofUsers = [...users.join('\n').matchAll(/^user (harness_\w+) .*\+select\|(\d+)/gm)].map(([, name, number]) => [
    number,
    name,
  ])
  return [...inHash, ...ofUsers].map(([number, name]) => [Number(number?.toString()), name?.toString() ?? ''])
}
