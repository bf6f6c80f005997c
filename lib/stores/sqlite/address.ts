import { join } from 'node:path'
import type { Address } from '../store.ts'

export interface SqliteAddress extends Address {
  file: string
}

export function addressIn(dir: string, name: string = 'database'): SqliteAddress {
  const file = join(dir, `${encodeURIComponent(name)}.sqlite`)
  return { url: `file:${file}`, file }
}
