import { randomInt } from 'node:crypto'
import { closeSync, constants, fstatSync, ftruncateSync, openSync, readSync, statSync, writeSync } from 'node:fs'
import { removeTree } from '../../home/paths.ts'
import { waitUntilIdle } from './locks.ts'

// Offsets in the database's header, and the size of the headers in its `-shm`: see sqlite.org/fileformat2.html.
const PAGE_SIZE = 16
const JOURNAL_MODE = 18
const CHANGE_COUNTER = 24
const SCHEMA_COOKIE = 40
const VALID_FOR = 92
const INDEX_HEADERS = 96

/**
 * Rewrites a database in place, so that connections that are between transactions go on with the seed. It works on
 * the files, since the only SQLite that every Node can load doesn't share a native one's locks.
 */
export class SqliteReset {
  readonly #file: string
  readonly #seed: () => Buffer
  /** Closing any descriptor of a file drops this process's locks on it, the app's included. */
  readonly #open = new Map<number, number>()

  constructor(file: string, seed: () => Buffer) {
    this.#file = file
    this.#seed = seed
  }

  async run(): Promise<void> {
    await waitUntilIdle(this.#file)
    const content = this.#seed()
    const database = this.#descriptor(this.#file)
    const hasLog = statSync(`${this.#file}-wal`, { throwIfNoEntry: false }) !== undefined
    // The journal mode is the connections' choice.
    readSync(database, content, JOURNAL_MODE, 2, JOURNAL_MODE)
    // A connection keeps its cached pages and schema for as long as these are what it last saw.
    const stamp = randomInt(2 ** 31)
    for (const offset of [CHANGE_COUNTER, SCHEMA_COOKIE, VALID_FOR]) content.writeUInt32BE(stamp, offset)
    // One left by a writer that was killed would be rolled back onto the seed.
    removeTree(`${this.#file}-journal`)
    replace(database, content)
    if (!hasLog) return
    replace(this.#descriptor(`${this.#file}-wal`), emptyLog(content))
    // The next reader finds the log's index invalid and rebuilds it.
    writeSync(this.#descriptor(`${this.#file}-shm`), Buffer.alloc(INDEX_HEADERS), 0, INDEX_HEADERS, 0)
  }

  close(): void {
    for (const descriptor of this.#open.values()) closeSync(descriptor)
    this.#open.clear()
  }

  #descriptor(path: string): number {
    const known = this.#open.get(statSync(path, { throwIfNoEntry: false })?.ino ?? -1)
    if (known !== undefined) return known
    for (const [inode, descriptor] of this.#open) {
      if (fstatSync(descriptor).nlink === 0 && this.#open.delete(inode)) closeSync(descriptor)
    }
    const descriptor = openSync(path, constants.O_RDWR | constants.O_CREAT, 0o600)
    this.#open.set(fstatSync(descriptor).ino, descriptor)
    return descriptor
  }
}

function replace(descriptor: number, content: Buffer): void {
  for (let at = 0; at < content.length;) at += writeSync(descriptor, content, at, content.length - at, at)
  ftruncateSync(descriptor, content.length)
}

/** A log with no frames and a new salt, by which every connection sees a change. SQLite skips a bare header. */
function emptyLog(database: Buffer): Buffer {
  const log = Buffer.alloc(33)
  const pageSize = database.readUInt16BE(PAGE_SIZE)
  const words = [0x377f0683, 3_007_000, pageSize === 1 ? 65_536 : pageSize, 0, randomInt(2 ** 32), randomInt(2 ** 32)]
  let [first, second] = [0, 0]
  for (const [index, word] of words.entries()) {
    if (index % 2 === 0) first = (first + word + second) >>> 0
    else second = (second + word + first) >>> 0
  }
  for (const [index, word] of [...words, first, second].entries()) log.writeUInt32BE(word, index * 4)
  return log
}
