import { chmodSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { newNonce } from './nonce.ts'

interface Options {
  /** Where the content is written first. The default suits a file that several processes may write at once. */
  draft?: string
  mode?: number
}

/** Writes a file by rename, so that neither a kill nor a full disk can leave half of it. */
export function replaceFile(
  file: string,
  content: string,
  { draft = `${file}.${newNonce()}`, mode }: Options = {},
): void {
  try {
    writeFileSync(draft, content)
    if (mode !== undefined) chmodSync(draft, mode)
    renameSync(draft, file)
  } finally {
    rmSync(draft, { force: true })
  }
}
