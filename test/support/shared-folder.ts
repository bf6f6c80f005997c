import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

/** Vitest's global setup: a folder for what the test files of one run make once and share. */
export default function ({ provide }) {
  const dir = mkdtempSync(join(tmpdir(), 'harness-test-'))
  provide('sharedFolder', dir)
  return () => rmSync(dir, { recursive: true })
}
