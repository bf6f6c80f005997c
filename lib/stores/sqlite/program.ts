import { spawnSync } from 'node:child_process'
import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs'
import { codeOf, HarnessError } from '../../errors/error.ts'
import { sqlError, unfinishedError, type SqlFile } from '../steps/sql-file.ts'

export interface RunOptions {
  /** Statements to run first, on one line. */
  settings: string
  /** In seconds. */
  timeout?: number
}

/** Runs a file with the sqlite3 program, because it needs a `module` that harness's own SQLite lacks. */
export function runWithProgram(file: string, sql: SqlFile, module: string, { settings, timeout }: RunOptions): void {
  // The settings share the first line, which keeps the line numbers. BEGIN fails if the file left a transaction open.
  const script = `${file}.sql`
  writeFileSync(script, `${settings}${sql.text}\n;\nBEGIN; ROLLBACK;`)
  const input = openSync(script, 'r')
  rmSync(script)
  const { error, status, stderr } = spawnSync('sqlite3', ['-batch', '-bail', '-init', '/dev/null', file], {
    stdio: [input, 'ignore', 'pipe'],
    encoding: 'utf8',
    timeout: timeout && Math.ceil(timeout * 1000),
  })
  closeSync(input)
  if (status === 0) return
  if (codeOf(error) === 'ETIMEDOUT') throw error
  if (error) {
    throw new HarnessError({
      code: 'step-failed',
      message: `${sql.name} needs SQLite's ${module} module, which harness gets from the sqlite3 program`,
      detail: [error.message],
      hint: 'Install sqlite3, then try again',
    })
  }
  const [, line = '1', message = stderr.trim()] = /near line (\d+): (.*)/.exec(stderr) ?? []
  if (Number(line) > sql.text.split('\n').length) throw unfinishedError(sql)
  throw sqlError(sql, { offset: 0, below: Number(line) - 1, message })
}
