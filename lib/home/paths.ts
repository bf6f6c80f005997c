import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, isAbsolute, join, resolve } from 'node:path'
import { HarnessError } from '../errors/error.ts'
import { MISSING, unless } from '../errors/expected.ts'
import { writableHome } from './substitute.ts'

/** A path under `HARNESS_HOME`, or under its substitute where that can't be written, as in an agent's sandbox. */
export function homePath(...parts: string[]): string {
  return join(writableHome(mainHomePath()).dir, ...parts)
}

export function isHomeWritable(): boolean {
  return writableHome(mainHomePath()).refusal === undefined
}

/** For a command that changes a worktree's stack, which never lives in the substitute. */
export function requireWritableHome(): void {
  const { refusal } = writableHome(mainHomePath())
  if (refusal) throw refusal
}

/** A path under `HARNESS_HOME` itself. */
export function mainHomePath(...parts: string[]): string {
  const { HARNESS_HOME, XDG_STATE_HOME } = process.env
  if (HARNESS_HOME && !isAbsolute(HARNESS_HOME)) {
    const message = `HARNESS_HOME is ${HARNESS_HOME}, which would be a different folder from each subfolder`
    throw new HarnessError({ code: 'usage', message, hint: 'Set it to an absolute path' })
  }
  if (HARNESS_HOME) return resolve(HARNESS_HOME, ...parts)
  // Postgres refuses to run as root, and its own user can't reach /root.
  if (process.getuid?.() === 0) return join('/var/lib/harness', ...parts)
  return join(
    XDG_STATE_HOME && isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), '.local/state'),
    'harness',
    ...parts,
  )
}

/** Makes a folder that only this user can enter, and returns its path. */
export function privateDir(...parts: string[]): string {
  const dir = join(...parts)
  if (existsSync(dir)) return dir
  // Node's own `recursive` reports a full or read-only disk as ENOENT.
  privateDir(dirname(dir))
  unless(['EEXIST'], () => mkdirSync(dir, 0o700))
  return dir
}

/** The paths of a folder's entries; none if it is missing. */
export function entriesOf(dir: string): string[] {
  return (unless(MISSING, () => readdirSync(dir)) ?? []).map((name) => join(dir, name))
}

/** Deletes a file or folder, if it is there, even with read-only folders in it, such as Go's module cache makes. */
export function removeTree(path: string): void {
  const remove = (): true => {
    rmSync(path, { recursive: true, force: true, maxRetries: 3 })
    return true
  }
  if (unless(['EACCES', 'ENOTEMPTY'], remove)) return
  unlock(path)
  remove()
}

function unlock(path: string): void {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return
  chmodSync(path, 0o700)
  entriesOf(path).forEach(unlock)
}
