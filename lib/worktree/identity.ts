import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { unless } from '../errors/expected.ts'
import { createRecord, readRecord } from '../home/records.ts'
import { newNonce } from '../ownership/owner.ts'

/**
 * The id that keys a worktree's data. The git directory's stamp tells apart worktrees that reuse a name, and the
 * folder's own tells a copy of a linked worktree from its original, whose git directory it shares.
 */
export function identityOf(name: string, rootStamp: string, git?: { dir: string; dirStamp: string }): string {
  const stamps = [rootStamp, git?.dirStamp, git?.dirStamp.endsWith('-0') ? storedId(git.dir) : undefined]
  return `${slug(name).slice(0, 24) || 'worktree'}-${digest(stamps.join(' '), 12)}`
}

/** Lower-case letters, digits and inner hyphens. */
export function slug(text: string): string {
  const plain = text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase()
  return plain.replace(/[^a-z0-9]+/g, '-').replace(/^-|-$/g, '')
}

/** The first hex digits of the text's md5. */
export function digest(text: string, digits: number): string {
  return createHash('md5').update(text).digest('hex').slice(0, digits)
}

/** Inodes are reused, so without birth times a random id stands in, kept where git removes it with the worktree. */
function storedId(gitDir: string): string | undefined {
  const file = join(gitDir, 'harness-id.json')
  if (!readRecord(file)) unless(['EROFS', 'EACCES', 'EPERM'], () => createRecord(file, { id: newNonce() }))
  return readRecord<{ id: string }>(file, ['id'])?.id
}
