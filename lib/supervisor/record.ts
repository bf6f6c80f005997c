import { join } from 'node:path'
import { DATABASE, type Database, type EnvTemplate, type Project, type Service } from '../config/project.ts'
import { browserHostOf, stackVariables, type StackVariables } from '../env/variables.ts'
import { unless } from '../errors/expected.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'
import type { SocketFinding } from '../isolation/finding.ts'
import { startDir, worktreeDirs } from '../ownership/folders.ts'
import type { Ports } from '../ports/blocks.ts'
import type { ServiceStatus } from '../services/service.ts'
import type { Differences } from '../stores/kept/differences.ts'
import { currentRoot } from '../worktree/whereabouts.ts'
import type { Worktree } from '../worktree/worktree.ts'
import type { Draft, Plan } from './plan.ts'
import type { Reply } from './request.ts'

/** `stack.json`: what a stack remembers while it is stopped too. It holds no value from an env file. */
export interface StackRecord {
  kind: 'worktree' | 'temporary'
  project: string
  worktree: Worktree
  mode: string
  seed: string | null
  secret: string
  ports: Ports
  /** The host that it has taken among the worktrees, and the one in its browser addresses, which the config may set. */
  host: string
  browserHost: string
  services: (Pick<Service, 'name' | 'kind' | 'scheme'> & Partial<Pick<Service, 'needs' | 'extraPorts'>>)[]
  /** Their ids. An earlier record has none, and at most `database`. */
  databases?: string[]
  /** Where the secrets in its logs came from: the env files' names, and the values that the config itself spells out. */
  envFiles: string[]
  configured: EnvTemplate[]
}

/** `live.json`, in the folder of one start: what is true only while that start's supervisor lives. */
export interface LiveRecord {
  /** Of the harness that runs it. A supervisor takes requests only from its own version. */
  version: string
  startedAt: number
  /** It is `starting` until a first start has gone all the way, and then `changing` during each later request. */
  phase: 'starting' | 'changing' | 'settled' | 'stopping'
  /** The services that have been asked for. */
  services: Record<string, ServiceStatus>
  variables: StackVariables
  code?: Plan['code']
  /** How the stack's data differs from what its branch builds. */
  differences?: Differences
  /** What its processes have been seen to share with other worktrees. */
  sockets?: SocketFinding[]
  reply: Reply
}

/** In format 1, `stack.json` was both records and the plan in one. */
interface FirstFormat
  extends Pick<StackRecord, 'ports' | 'host'>, Pick<LiveRecord, 'startedAt' | 'services' | 'reply'> {
  nonce: string
  plan: Pick<Draft, 'kind' | 'dir' | 'project' | 'seed' | 'secret'> & { databaseVariables: EnvTemplate }
  token?: string
  established: boolean
  stopping?: boolean
}

const FORMAT = 2

export function readStack(dir: string): StackRecord | undefined {
  const stored = readStored(dir)
  return stored && 'plan' in stored ? recordOf(stored.plan, stored) : stored
}

/** For going over many stacks, where one bad record must not stop the rest. */
export function readStackIfSound(dir: string): StackRecord | undefined {
  return unless(UNREADABLE, () => readStack(dir))
}

/** What a stopped stack remembers. A damaged record costs it that, and none of its data. */
export function rememberedStack(dir: string): StackRecord | undefined {
  return unless(['record-damaged'], () => readStack(dir))
}

/** The live record of the start with this nonce, once its supervisor has written one. */
export function readLive(dir: string, nonce: string): LiveRecord | undefined {
  const live = unless(['record-damaged'], () => readRecord<LiveRecord>(livePath(dir, nonce), ['phase', 'services']))
  if (live) return live
  const stored = unless(UNREADABLE, () => readStored(dir))
  return stored && 'plan' in stored && stored.nonce === nonce ? liveOfFirstFormat(stored) : undefined
}

export function writeStack(dir: string, record: StackRecord): void {
  // It seldom changes, and replacing a file makes ext4 write to the disk at once.
  if (JSON.stringify(record) === JSON.stringify(unless(UNREADABLE, () => readStored(dir)))) return
  writeRecord(join(dir, 'stack.json'), record, FORMAT)
}

export function writeLive(dir: string, nonce: string, live: LiveRecord): void {
  writeRecord(livePath(dir, nonce), live)
}

/** The record of a stack with this plan, at these ports and this host. */
export function recordOf(
  { kind, project, seed, secret }: Pick<Draft, 'kind' | 'project' | 'seed' | 'secret'>,
  { ports, host }: Pick<StackRecord, 'ports' | 'host'>,
): StackRecord {
  const { name, worktree, mode, services, envFiles, env, databases } = project
  const configured = [
    env,
    ...services.map((service) => service.env),
    ...databases.flatMap(({ url }) => (url ? { url } : [])),
  ]
  return {
    kind,
    project: name,
    worktree,
    mode,
    seed: seed?.name ?? null,
    secret,
    ports,
    host,
    browserHost: browserHostOf({ kind, project, host }),
    services: services.map(({ name, kind, scheme, needs, extraPorts }) => ({ name, kind, scheme, needs, extraPorts })),
    databases: databases.map(({ id }) => id),
    envFiles,
    configured: configured.filter((values) => Object.keys(values).length > 0),
  }
}

/** The records of the other worktrees that still exist, running or not. */
export function neighboursOf(dir: string): StackRecord[] {
  return otherStacks(dir).flatMap(([, record]) => (currentRoot(record.worktree) ? record : []))
}

/** The folder and record of every other worktree's stack, even if that worktree has gone. */
export function otherStacks(dir: string): [dir: string, record: StackRecord][] {
  return worktreeDirs().flatMap((other) => {
    const record = other === dir ? undefined : readStackIfSound(other)
    return record ? [[other, record]] : []
  })
}

function readStored(dir: string): StackRecord | FirstFormat | undefined {
  const stored = readRecord<StackRecord | FirstFormat>(join(dir, 'stack.json'), ['ports', 'host', 'services'], FORMAT)
  if (!stored || !('plan' in stored)) return stored
  // In format 1, a project had at most one database.
  const { database, ...project }: Project & { database?: Database } = stored.plan.project
  const databases = database ? [{ ...database, id: DATABASE }] : []
  return { ...stored, plan: { ...stored.plan, project: { ...project, databases } } }
}

function livePath(dir: string, nonce: string): string {
  return join(startDir(dir, nonce), 'live.json')
}

function liveOfFirstFormat({ plan, ports, host, token, services, ...rest }: FirstFormat): LiveRecord {
  const inputs = { ...plan, storeVariables: plan.databaseVariables, numbers: ports.numbers, host, token, services }
  return {
    version: 'format 1',
    startedAt: rest.startedAt,
    phase: rest.stopping ? 'stopping' : rest.established ? 'settled' : 'starting',
    services,
    variables: stackVariables(inputs),
    reply: rest.reply,
  }
}
