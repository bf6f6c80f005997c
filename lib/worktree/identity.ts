import { existsSync } from 'node:fs'
import { basename, join } from 'node:path'
import { md5 } from '@noble/hashes/legacy.js'
import { REFUSED, unless } from '../errors/expected.ts'
import { newNonce } from '../home/nonce.ts'
import { entriesOf, mainHomePath } from '../home/paths.ts'
import { createRecord, readRecord, UNREADABLE } from '../home/records.ts'
import { isSameStamp } from '../process/folder-stamp.ts'
import type { Worktree } from './worktree.ts'

const ID_DIGITS = 12

/**
 * The id that keys a worktree's data. The git directory's stamp tells apart worktrees that reuse a name, and the
 * folder's own tells a copy of a linked worktree from its original, whose git directory it shares.
 */
export function identityOf(name: string, rootStamp: string, git?: { dir: string; dirStamp: string }): string {
  const stamps = [rootStamp, git?.dirStamp, git?.dirStamp.endsWith('-0') ? storedId(git.dir) : undefined]
  return `${slug(name).slice(0, 24) || 'worktree'}-${digest(stamps.join(' '), ID_DIGITS)}`
}

/** The worktree under the id and stamps that its data was stored with, if its birth times have been lowered since. */
export function asFirstSeen(worktree: Worktree): Worktree {
  const { id, root, rootStamp, git } = worktree
  const stacks = unless(['usage'], () => mainHomePath('stacks'))
  if (!stacks || existsSync(join(stacks, id))) return worktree
  const namesakes = (unless(['EACCES'], () => entriesOf(stacks)) ?? []).filter(
    (dir) => basename(dir).slice(0, -ID_DIGITS) === id.slice(0, -ID_DIGITS),
  )
  const first = namesakes
    .flatMap((dir) => unless(UNREADABLE, () => readRecord<Worktree>(join(dir, 'worktree.json'), ['id', 'root'])) ?? [])
    .find(
      (known) =>
        known.root === root &&
        isSameStamp(known.rootStamp, rootStamp) &&
        isSameStamp(known.git?.dirStamp ?? '', git?.dirStamp ?? '') &&
        // Equal stamps under another id are a later worktree's, on a file system without birth times.
        (known.rootStamp !== rootStamp || known.git?.dirStamp !== git?.dirStamp),
    )
  return first ? { ...worktree, id: first.id, rootStamp: first.rootStamp, git: first.git } : worktree
}

/** Lower-case letters, digits and inner hyphens. */
export function slug(text: string): string {
  // Unicode's tables take a millisecond to load.
  const plain = /^[ -~]*$/.test(text) ? text : text.normalize('NFKD').replace(/\p{M}/gu, '')
  return plain
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-|-$/g, '')
}

/** The first hex digits of the text's md5. */
export function digest(text: string, digits: number): string {
  // Every command needs this, and loading node:crypto would add 3 ms to each.
  return Buffer.from(md5(Buffer.from(text)))
    .toString('hex')
    .slice(0, digits)
}

/** Inodes are reused, so without birth times a random id stands in, kept where git removes it with the worktree. */
function storedId(gitDir: string): string | undefined {
  const file = join(gitDir, 'harness-id.json')
  if (!readRecord(file)) unless(REFUSED, () => createRecord(file, { id: newNonce() }))
  return readRecord<{ id: string }>(file, ['id'])?.id
}
