import { existsSync, linkSync, readFileSync, renameSync, unlinkSync, writeFileSync } from 'node:fs'
import { HarnessError } from '../errors/error.ts'
import { MISSING, unless } from '../errors/expected.ts'
import { newNonce } from './nonce.ts'

/** The codes with which `readRecord` refuses a file. */
export const UNREADABLE: readonly string[] = ['record-damaged', 'record-newer']

/** Reads a record that has at least the `required` keys and a format up to `newest`. A missing one is `undefined`. */
export function readRecord<T extends object>(
  file: string,
  required: readonly (keyof T)[] = [],
  newest: number = 1,
): T | undefined {
  const text = unless(MISSING, () => readFileSync(file, 'utf8'))
  if (text === undefined) return undefined
  const { format, ...record } = parse(text)
  if (typeof format === 'number' && format > newest) {
    throw new HarnessError({
      code: 'record-newer',
      message: `${file} was written by a newer harness (format ${format})`,
      hint: 'To upgrade, run npm install --save-dev worktree-harness@latest',
    })
  }
  if (typeof format !== 'number' || !required.every((key) => key in record)) {
    throw new HarnessError({
      code: 'record-damaged',
      message: `${file} is damaged`,
      hint: 'To go on without it, run harness down --force',
    })
  }
  return record as T
}

/** Replaces a record by rename, so that a reader sees the old one or the new one, whole. */
export function writeRecord(file: string, record: object, format: number = 1): void {
  publish(file, { format, ...record }, renameSync)
}

/** Writes a record only if there is none. Of several processes that try at once, exactly one gets `true`. */
export function createRecord(file: string, record: object): boolean {
  return unless(['EEXIST'], () => publish(file, { format: 1, ...record }, linkSync)) ?? false
}

function publish(file: string, record: object, place: (draft: string, file: string) => void): true {
  const draft = `${file}.${newNonce()}.draft`
  try {
    writeFileSync(draft, `${JSON.stringify(record, null, 2)}\n`, { mode: 0o600 })
    place(draft, file)
    return true
  } finally {
    if (existsSync(draft)) unlinkSync(draft)
  }
}

function parse(text: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(text) }
  } catch (error) {
    if (error instanceof SyntaxError) return {}
    throw error
  }
}
