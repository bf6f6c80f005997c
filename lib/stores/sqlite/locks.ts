import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync, statSync } from 'node:fs'
import { HarnessError } from '../../errors/error.ts'
import { until } from '../../process/until.ts'

const WAIT_SECONDS = 3

// The bytes that SQLite locks: see "The Lock-Byte Page" in sqlite.org/fileformat2.html, and sqlite.org/walformat.html.
const DATABASE_LOCKS = { first: 0x40000000, last: 0x400001ff }
const LOG_LOCKS = { first: 120, last: 127 }

/**
 * Waits until no connection is inside a transaction. A writer would commit its old pages onto the seed, and a reader
 * would see a mixture of both.
 */
export async function waitUntilIdle(file: string): Promise<void> {
  if (await until(() => lockHolders(file).length === 0, { timeout: WAIT_SECONDS })) return
  throw new HarnessError({
    code: 'reset-blocked',
    message: `The database can't be reset: a transaction is still open after ${WAIT_SECONDS}s`,
    detail: lockHolders(file),
    hint: 'Commit it or roll it back, and finish any query that is half read, before the reset',
  })
}

/** Node can neither take nor test the locks of a native SQLite. Linux lists them, and macOS has the sqlite3 program. */
function lockHolders(file: string): string[] {
  if (existsSync(`${file}.lock`)) return [`A node-sqlite3-wasm connection holds ${file}.lock`]
  return existsSync('/proc/locks') ? listedHolders(file) : probedHolders(file)
}

function listedHolders(file: string): string[] {
  const [database, log] = [file, `${file}-shm`].map((path) => statSync(path, { bigint: true, throwIfNoEntry: false }))
  const locks = readFileSync('/proc/locks', 'utf8').matchAll(/^\d+: \w+ +\w+ +(READ|WRITE) +(-?\d+) \S+:(\d+) (\d+)/gm)
  const holders = [...locks].filter(([, mode, , inode = '', start]) => {
    const isOn = (stats: typeof log, { first, last }: typeof LOG_LOCKS): boolean =>
      stats?.ino === BigInt(inode) && Number(start) >= first && Number(start) <= last
    // In WAL mode, even an idle connection holds a read lock on the database.
    return isOn(log, LOG_LOCKS) || (isOn(database, DATABASE_LOCKS) && (mode === 'WRITE' || !log))
  })
  return [...new Set(holders.map(([, , pid]) => `pid ${pid} holds a lock on it`))]
}

/** The checkpoint, which does nothing outside WAL mode, answers 1 if a reader is in its way. */
function probedHolders(file: string): string[] {
  const probe = 'BEGIN EXCLUSIVE; ROLLBACK; PRAGMA wal_checkpoint(restart)'
  const { stdout, stderr } = spawnSync('sqlite3', ['-batch', '-init', '/dev/null', file, probe], {
    stdio: ['ignore', 'pipe', 'pipe'],
    encoding: 'utf8',
  })
  return /^1\||database is locked/m.test(`${stdout}\n${stderr}`) ? ['Another connection holds a lock on it'] : []
}
