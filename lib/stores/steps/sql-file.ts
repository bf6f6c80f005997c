import { isUtf8 } from 'node:buffer'
import { readFileSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { readText } from '../../config/text.ts'
import { HarnessError } from '../../errors/error.ts'

export interface SqlFile {
  name: string
  text: string
  /** Whether each character of the text stands for one byte. */
  isBytes?: boolean
}

/** The first statements of a file, which are committed before the rest. */
export interface FilePart {
  name: string
  statements: number
  digest: string
  /** The digest with the next statement, if that has begun and may have committed some of its own work. */
  begun?: string
  /** The commit that was about to happen. */
  transaction?: string
}

/** The keeper of data that a file is about to change. */
export interface Kept {
  /** Hears an id by which the engine can later tell whether the commit of the whole file happened. */
  beforeCommit: (transaction: string) => void
  /** The parts of files that the data has had, oldest first. */
  parts: FilePart[]
  saveParts: (parts: FilePart[]) => void
}

/** Below the longest string that V8 can hold. */
const MAX_MEGABYTES = 500

/** `orBytes` also takes a file that is not all UTF-8, such as a dump with raw binary values. */
export function readSqlFile(root: string, name: string, orBytes?: 'or bytes'): SqlFile {
  const path = resolve(root, name)
  if (statSync(path).size > MAX_MEGABYTES * 1e6) {
    throw new HarnessError({
      code: 'config',
      message: `${name} is over ${MAX_MEGABYTES} MB`,
      hint: "Split it, or load it with a command step that runs the database's own client",
    })
  }
  const bytes = orBytes && readFileSync(path)
  // Dumps escape a zero byte, so one is a sign of UTF-16.
  if (bytes && !isUtf8(bytes) && !bytes.includes(0)) return { name, text: bytes.toString('latin1'), isBytes: true }
  const saved = readText(path)
  // If lines end in a bare carriage return, the first `--` comment would swallow the whole file.
  return { name, text: saved.includes('\n') ? saved : saved.replaceAll('\r', '\n') }
}

export interface Fault {
  offset: number
  /** Lines beyond the one at `offset`. */
  below?: number
  message: string
  detail?: (string | undefined)[]
  hint?: string
}

/** Names the file, the line and the database's message, and quotes the line. */
export function sqlError({ name, text }: SqlFile, fault: Fault): HarnessError {
  const { offset, below = 0, message, detail = [], hint } = fault
  const line = text.slice(0, offset).split('\n').length + below
  const quoted = text.split('\n', line).at(-1)?.trim().slice(0, 200)
  return new HarnessError({
    code: 'step-failed',
    message: `${name}:${line}: ${message}`,
    detail: [quoted, ...detail].filter((entry) => entry !== undefined),
    hint: hint ?? 'Correct that line, then try again',
  })
}

/** A transaction left open would be rolled back in silence. */
export function unfinishedError(file: SqlFile): HarnessError {
  const offset = file.text.trimEnd().length
  return sqlError(file, { offset, message: 'the file ends inside a transaction', hint: 'End it with COMMIT;' })
}
