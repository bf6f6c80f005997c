import { existsSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { newNonce } from '../../home/nonce.ts'
import { privateDir } from '../../home/paths.ts'
import { giveDataId, runtimeDirs, savedDir } from '../../ownership/folders.ts'
import { hasBeenUsed, nextPath } from './saved.ts'

/** An empty runtime directory with a new id, out of use until it is renamed. */
export function newDraft(dir: string, mode: string): string {
  const draft = privateDir(savedDir(dir, mode), `draft-${newNonce()}`)
  giveDataId(draft)
  return draft
}

/** Puts `incoming` in the place of a stopped stack's runtime directory, which becomes a checkpoint. Returns its path. */
export function swapIn(dir: string, mode: string, incoming: string): string | undefined {
  const { runtimeDir } = runtimeDirs(dir, mode)
  // `incoming` may be the newest checkpoint, whose number must not come to mean other data.
  const path = nextPath(dir, mode)
  if (existsSync(runtimeDir)) renameSync(runtimeDir, outgoingPath(dir, mode))
  renameSync(incoming, runtimeDir)
  return fileOutgoing(dir, mode, path)
}

/** For a command that has the stack's lock. A swap that was killed half way is taken back, or finished. */
export function settleSwap(dir: string, mode: string): void {
  if (!existsSync(savedDir(dir, mode))) return
  const { runtimeDir } = runtimeDirs(dir, mode)
  if (existsSync(runtimeDir)) fileOutgoing(dir, mode)
  else if (existsSync(outgoingPath(dir, mode))) renameSync(outgoingPath(dir, mode), runtimeDir)
  // Without an id, new data would take over the databases and volumes of the first data, which may have been saved.
  else renameSync(newDraft(dir, mode), runtimeDir)
}

function fileOutgoing(dir: string, mode: string, path = nextPath(dir, mode)): string | undefined {
  const outgoing = outgoingPath(dir, mode)
  if (!existsSync(outgoing)) return undefined
  const isKept = hasBeenUsed(outgoing)
  if (isKept) renameSync(outgoing, path)
  else rmSync(outgoing, { recursive: true })
  return isKept ? path : undefined
}

function outgoingPath(dir: string, mode: string): string {
  return join(savedDir(dir, mode), 'outgoing')
}
