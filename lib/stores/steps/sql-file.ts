import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { readText } from '../../config/text.ts'
import { HarnessError } from '../../errors/error.ts'

export interface SqlFile {
  name: string
  text: string
  /** Whether pg_dump wrote it. */
  isDump: boolean
}

/** The keeper of data that a file is about to change. */
export interface Kept {
  /** Hears an id by which the engine can later tell whether the commit happened. */
  beforeCommit: (transaction: string) => void
}

/** Below the longest string that V8 can hold. */
const MAX_MEGABYTES = 500

const DUMP_SETTINGS =
  /\bSET (\w+_timeout = 0|client_encoding =|standard_conforming_strings =|check_function_bodies = false|xmloption =|client_min_messages =|row_security = off)|\bpg_catalog\.set_config\('search_path'/g

export function readSqlFile(root: string, name: string): SqlFile {
  const path = resolve(root, name)
  if (statSync(path).size > MAX_MEGABYTES * 1e6) {
    throw new HarnessError({
      code: 'config',
      message: `${name} is over ${MAX_MEGABYTES} MB`,
      hint: "Split it, or load it with a command step that runs the database's own client",
    })
  }
  const saved = readText(path)
  // If lines end in a bare carriage return, the first `--` comment would swallow the whole file.
  const text = saved.includes('\n') ? saved : saved.replaceAll('\r', '\n')
  return { name, text, isDump: isDump(text.slice(0, 65_536)) }
}

/** Rails and Supabase strip pg_dump's comments but keep its settings, of which a person would write one or two. */
function isDump(opening: string): boolean {
  return opening.includes('-- PostgreSQL database dump') || new Set(opening.match(DUMP_SETTINGS)).size >= 4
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
export function sqlError(
  { name, text }: SqlFile,
  { offset, below = 0, message, detail = [], hint }: Fault,
): HarnessError {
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
