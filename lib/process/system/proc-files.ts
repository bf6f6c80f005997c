import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from 'node:fs'
import { unless } from '../../errors/expected.ts'

/** A process may end at any moment, or belong to another user. */
const GONE_OR_PRIVATE = ['ENOENT', 'ESRCH', 'EACCES', 'EPERM']

export function read(file: string): string | undefined {
  return unless(GONE_OR_PRIVATE, () => readFileSync(file, 'utf8'))
}

export function link(file: string): string | undefined {
  return unless(GONE_OR_PRIVATE, () => readlinkSync(file))
}

export function descriptorsOf(pid: number): number[] | undefined {
  return unless(GONE_OR_PRIVATE, () => readdirSync(`/proc/${pid}/fd`).map(Number))
}

/** The fields of each row. The kernel makes up only as many rows as a read of `bytes` asks for. */
export function* rowsOf(table: string, bytes: number): Generator<string[]> {
  const file = unless(GONE_OR_PRIVATE, () => openSync(table, 'r'))
  if (file === undefined) return
  try {
    const buffer = Buffer.allocUnsafe(bytes)
    let rest = ''
    for (let size = readSync(file, buffer); size > 0; size = readSync(file, buffer)) {
      const rows = (rest + buffer.toString('latin1', 0, size)).split('\n')
      rest = rows.pop() ?? ''
      for (const row of rows) yield row.trim().split(/ +/)
    }
  } finally {
    closeSync(file)
  }
}
