import { existsSync, lstatSync, renameSync, symlinkSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'
import { newNonce } from '../home/nonce.ts'
import { entriesOf, homePath, mainHomePath, privateDir, removeTree } from '../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'
import type { Worktree } from '../worktree/worktree.ts'
import type { Lifetime } from './resources.ts'

/** Each worktree's stack has a folder that lasts. */
export function worktreeDir(worktree: Pick<Worktree, 'id'>): string {
  return mainHomePath('stacks', worktree.id)
}

/** Where this process can write the worktree's test runs and set-up: that folder, or its like in the substitute home. */
export function writableWorktreeDir(worktree: Pick<Worktree, 'id'>): string {
  return homePath('stacks', worktree.id)
}

/** Makes the writable folder, noting whose it is, so that a sweep can tell when the worktree has gone. */
export function makeWorktreeDir(worktree: Worktree): string {
  const dir = writableWorktreeDir(worktree)
  if (worktreeOf(dir)?.root !== worktree.root) writeRecord(join(privateDir(dir), 'worktree.json'), worktree)
  return dir
}

export function worktreeOf(dir: string): Worktree | undefined {
  return unless(UNREADABLE, () => readRecord<Worktree>(join(dir, 'worktree.json'), ['id', 'root']))
}

/** A new folder for a temporary stack or a run. */
export function newTemporaryDir(): string {
  return privateDir(homePath('temporary', `${process.pid}-${newNonce()}`))
}

export function creatorOf(temporaryDir: string): number {
  return parseInt(basename(temporaryDir))
}

export function worktreeDirs(): string[] {
  return entriesOf(mainHomePath('stacks'))
}

export function temporaryDirs(): string[] {
  return entriesOf(homePath('temporary'))
}

/** For what only a running stack may hold, such as the values of env files. The cleanup deletes it. */
export function startDir(dir: string, nonce: string): string {
  return join(dir, 'starts', nonce)
}

export interface RuntimeDirs {
  runtimeDir: string
  dataDir: string
  credentialDir: string
}

/** One mode's data. */
export function runtimeDirs(dir: string, mode: string): RuntimeDirs {
  const runtimeDir = join(dir, 'modes', mode)
  return { runtimeDir, dataDir: join(runtimeDir, 'data'), credentialDir: join(runtimeDir, 'credentials') }
}

export function makeRuntimeDirs(dir: string, mode: string): void {
  const { runtimeDir, dataDir, credentialDir } = runtimeDirs(dir, mode)
  privateDir(dataDir)
  privateDir(credentialDir)
  // The modes share one owner, which is what keeps a worktree to one stack.
  const link = join(runtimeDir, 'owner.json')
  if (!lstatSync(link, { throwIfNoEntry: false })) symlinkSync('../../owner.json', link)
}

/** A mode's checkpoints. Under `modes`, every version of harness takes them for data. */
export function savedDir(dir: string, mode: string): string {
  return join(dir, 'modes', '.saved', mode)
}

/**
 * An id tells a mode's data from its checkpoints. It is in the names of their databases on a server and of their
 * volumes, so that these never have to be moved. A mode's first data has none.
 */
export function giveDataId(runtimeDir: string): void {
  writeFileSync(join(runtimeDir, `harness-id-${newNonce()}`), '')
}

/** For what lasts as long as the data in this runtime directory. */
export function lifetimeOf(mode: string, runtimeDir: string): { mode: string; data?: string } {
  const [data] = entriesOf(runtimeDir).flatMap((file) => /^harness-id-([\da-f]+)$/.exec(basename(file))?.[1] ?? [])
  return { mode, data }
}

/** Whether a resource belongs to a checkpoint that has been deleted, or to a copy that was never finished. */
export function hasLostItsData(dir: string, lifetime: Lifetime): boolean {
  if (!('mode' in lifetime)) return false
  const { mode, data } = lifetime
  const all = [runtimeDirs(dir, mode).runtimeDir, ...entriesOf(savedDir(dir, mode))]
  return !all.some((runtimeDir) => lifetimeOf(mode, runtimeDir).data === data)
}

/** Deletes one mode's data, or every mode's. It is moved aside first, so that a kill can't leave half of it in use. */
export function discardData(dir: string, mode: string = ''): void {
  const data = join(dir, 'modes', mode)
  if (existsSync(data)) unless(MISSING, () => renameSync(data, join(privateDir(dir, 'trash'), newNonce())))
  // What a container wrote as root can't be deleted from here, but is out of the way.
  unless(['EACCES', 'EPERM'], () => removeTree(join(dir, 'trash')))
}
