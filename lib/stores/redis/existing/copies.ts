import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expecting } from '../../../errors/expected.ts'
import { newNonce } from '../../../home/nonce.ts'
import { privateDir } from '../../../home/paths.ts'
import { forgetResource } from '../../../ownership/resources.ts'
import type { Builder, Snapshot } from '../../snapshots/snapshot.ts'
import type { Address, CopyRequest } from '../../store.ts'
import { newPassword } from '../../throwaway.ts'
import { administer } from '../connect.ts'
import { admit, claimEmpty, recordClaim, releaseClaim, type Claim } from './claims.ts'
import { isService, requireFit, serverUrl } from './url.ts'

export interface ClaimedCopy extends Address {
  claim: Claim
  /** The name of its record, unless it goes with its server. */
  record?: string
}

/** The codes with which a server fails to release something. */
const OUT_OF_REACH = ['unreachable', 'sign-in-refused', 'database-refused']

const READ_KEYS = `
  local keys = {}
  for _, key in ipairs(redis.call('KEYS', '*')) do
    local left = redis.call('PTTL', key)
    keys[#keys + 1] = {key, left < 0 and 0 or math.max(left, 1), redis.call('DUMP', key)}
  end
  return cmsgpack.pack(keys)`

const WRITE_KEYS = `
  local keys = cmsgpack.unpack(ARGV[1])
  redis.call('FLUSHDB')
  for _, key in ipairs(keys) do redis.call('RESTORE', unpack(key)) end`

/** A snapshot is a file of keys, and has nothing on the server. A service isn't running when one would be built. */
export async function builderOf(request: CopyRequest): Promise<Builder<object> | undefined> {
  if (isService(request)) return undefined
  const server = serverUrl(request)
  return {
    version: ['redis keys', await requireFit(request, server)],
    async build({ dir, scope, seed }) {
      const owner = { dir: scope.dir, lifetime: { nonce: scope.owner.nonce } }
      const { url } = await emptyCopy({ ...request, owner, name: `harness_seed_${newNonce()}` })
      await seed({ url })
      writeFileSync(keysFile(dir, request), await readKeys(url))
      return {}
    },
  }
}

export async function emptyCopy(request: CopyRequest): Promise<ClaimedCopy> {
  const { name, owner, source } = request
  const claim = { server: (isService(request) && source?.url) || serverUrl(request), name }
  await requireFit(request, claim.server)
  // It is recorded first, so that a sweep finds it whatever happens.
  const record = isService(request) ? undefined : recordClaim(owner.dir, owner.lifetime, claim)
  const login = { number: await claimEmpty(claim), password: newPassword() }
  return { url: await admit(claim, login, isService(request)), claim, record }
}

export async function copy(request: CopyRequest, { dir }: Snapshot<object>): Promise<ClaimedCopy> {
  return filledWith(request, readFileSync(keysFile(dir, request)))
}

export async function clone(request: CopyRequest, from: string): Promise<ClaimedCopy> {
  return filledWith(request, await readKeys(from))
}

/** Writes the file that a reset needs. */
export async function rememberKeys(request: CopyRequest, url: string): Promise<void> {
  writeFileSync(keysFile(privateDir(request.runtimeDir), request), await readKeys(url))
}

export function resetKeys(request: CopyRequest, url: string): Promise<void> {
  return writeKeys(url, readFileSync(keysFile(request.runtimeDir, request)))
}

/** A copy that is out of reach goes with its server, or later by its record. */
export async function dropCopy({ claim, record }: Omit<ClaimedCopy, 'url'>, ownerDir: string): Promise<void> {
  await releaseClaim(claim).then(() => record && forgetResource(ownerDir, record), expecting(OUT_OF_REACH))
}

async function filledWith(request: CopyRequest, keys: Buffer): Promise<ClaimedCopy> {
  const made = await emptyCopy(request)
  await writeKeys(made.url, keys)
  return made
}

function readKeys(url: string): Promise<Buffer> {
  return administer(url, (send) => send('EVAL', READ_KEYS, 0))
}

function writeKeys(url: string, keys: Buffer): Promise<void> {
  return administer(url, (send) => send('EVAL', WRITE_KEYS, 0, keys))
}

function keysFile(dir: string, { database }: CopyRequest): string {
  return join(dir, `redis-${database.id}.msgpack`)
}
