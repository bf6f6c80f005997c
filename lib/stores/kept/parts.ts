import { keyOf } from '../../worktree/digests.ts'
import { sqlError, type FilePart, type Kept, type SqlFile } from '../steps/sql-file.ts'
import type { Statement } from '../steps/statements.ts'

interface Progress {
  /** How many of the file's statements the data has had, under any name. */
  done: number
  /** Records that it has had so many, or will have if `transaction` commits. */
  note: (statements: number, more?: { transaction?: string; hasBegunNext?: boolean }) => void
}

/** Where a file that commits more than once must go on. It refuses if that would repeat any of its work. */
export function progressOf(file: SqlFile, all: Statement[], { parts, saveParts }: Kept): Progress {
  const { name } = file
  const digests = ['']
  const digestOf = (statements: number): string => {
    for (const { text, rows } of all.slice(digests.length - 1, statements))
      digests.push(keyOf([digests.at(-1), text.replace(/\s+/g, ' '), rows?.text]))
    return digests[statements] ?? 'none'
  }
  const refuse = (index: number, message: string, remedy: string): never => {
    const hint = `To keep the data, ${remedy}. To replace the data with a fresh copy of its seed, run harness reset`
    throw sqlError(file, { offset: all[index]?.offset ?? 0, message, hint })
  }
  const fits = ({ statements, digest, begun }: FilePart): boolean =>
    statements > 0 ? digest === digestOf(statements) : begun === digestOf(1)
  const latest = [...new Map(parts.map((part) => [part.name, part])).values()]
  let had = latest.find((part) => part.name === name) ?? latest.find(fits)
  const done = had?.statements ?? 0
  if (had && had.digest !== digestOf(done))
    refuse(0, `this data has had the file's first ${done} statements, which have changed since`, 'change them back')
  if (had?.begun === digestOf(done + 1))
    refuse(done, 'this statement commits as it goes, and broke off on this data', 'make it skip the work that is done')
  const others = parts.filter((part) => part.name !== had?.name)
  const note: Progress['note'] = (statements, { transaction, hasBegunNext } = {}) => {
    const part = { name, statements, digest: digestOf(statements), begun: hasBegunNext ? digestOf(statements + 1) : '' }
    // The earlier part stays, in case this commit doesn't happen.
    saveParts([...others, ...(had ? [{ ...had, name }] : []), { ...part, transaction }])
    had = part
  }
  if (had) note(done)
  return { done, note }
}
