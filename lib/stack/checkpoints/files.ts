import * as fs from 'node:fs'
import { join } from 'node:path'
import { HarnessError } from '../../errors/error.ts'
import { MISSING, unless } from '../../errors/expected.ts'
import { entriesOf, removeTree } from '../../home/paths.ts'
import { sizeOf, sizeText } from '../../home/size.ts'
import { isMarker } from './saved.ts'

/** Bytes that a copy must leave free, since running stacks write to the same disk. */
const SPARE = 2 ** 20

/** Refuses, before any stack is stopped, a copy that would fill the disk. */
export function requireRoom(from: string, to: string): void {
  const { bavail, bsize } = fs.statfsSync(to)
  const [needed, free] = [sizeOf(from) + SPARE, bavail * bsize]
  if (needed <= free) return
  throw new HarnessError({
    code: 'system',
    message: `A copy of the data needs ${sizeText(needed)}, and the disk has ${sizeText(free)} free`,
    hint: 'Free some disk space, then try again. To see what the checkpoints take, run harness checkpoint',
  })
}

/**
 * Copies a runtime directory's content with its owners, modes and times, and fails if it changes meanwhile. Sockets,
 * FIFOs and pid files mean something only to the process that made them. `retarget` gives each link's new target.
 */
export function copyRuntimeDir(from: string, to: string, retarget: (target: string) => string): void {
  for (const entry of entriesOf(to)) if (!isMarker(entry)) removeTree(entry)
  const before = listingOf(from)
  for (const [name, stats] of before) {
    const [source, target] = [join(from, name), join(to, name)]
    if (stats.isDirectory()) fs.mkdirSync(target, 0o700)
    else if (stats.isSymbolicLink()) fs.symlinkSync(retarget(fs.readlinkSync(source)), target)
    else fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE)
  }
  // A folder comes after its content, since it may be read-only.
  for (const [name, stats] of [...before].toReversed()) keepAttributes(join(to, name), stats)

  const after = listingOf(from)
  const changed = [...before.keys(), ...after.keys()].find((name) => !isSame(before.get(name), after.get(name)))
  if (changed === undefined) return
  throw new HarnessError({
    code: 'busy',
    message: `${join(from, changed)} changed while it was being copied`,
    hint: 'End the program outside the stack that writes to it, then try again',
  })
}

/** By relative path, each folder before its content. */
function listingOf(root: string, folder = '', found = new Map<string, fs.Stats>()): Map<string, fs.Stats> {
  for (const entry of fs.readdirSync(join(root, folder))) {
    const name = join(folder, entry)
    const stats = fs.lstatSync(join(root, name), { throwIfNoEntry: false })
    const isData = stats?.isFile()
      ? !isPidFile(join(root, name), stats)
      : stats?.isDirectory() || stats?.isSymbolicLink()
    if (!stats || !isData || (!folder && isMarker(name))) continue
    found.set(name, stats)
    if (stats.isDirectory()) listingOf(root, name, found)
  }
  return found
}

function isPidFile(path: string, { size }: fs.Stats): boolean {
  if (!path.endsWith('.pid') || size > 1024) return false
  return /^-?\d+(\n|$)/.test(unless(MISSING, () => fs.readFileSync(path, 'utf8')) ?? '')
}

function keepAttributes(path: string, stats: fs.Stats): void {
  const { uid, gid, mode, atime, mtime } = stats
  const made = fs.lstatSync(path)
  // A file of this user's works as well in another group.
  if (made.uid !== uid || made.gid !== gid)
    unless(made.uid === uid ? ['EPERM'] : [], () => fs.lchownSync(path, uid, gid))
  if (!stats.isSymbolicLink()) fs.chmodSync(path, mode)
  fs.lutimesSync(path, atime, mtime)
}

function isSame(one: fs.Stats | undefined, other: fs.Stats | undefined): boolean {
  return one?.ino === other?.ino && one?.size === other?.size && one?.mtimeMs === other?.mtimeMs
}
