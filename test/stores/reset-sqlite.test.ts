import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { withDatabase } from '../../lib/index.ts'
import { needs } from '../support/needs.ts'
import { libraryBox, notes } from './support.ts'

const machine = vi.hoisted(() => ({ hasProcLocks: true }))
vi.mock('node:fs', async (original) => {
  const fs = await original()
  return { ...fs, existsSync: (path) => (path !== '/proc/locks' || machine.hasProcLocks) && fs.existsSync(path) }
})

const box = libraryBox()

describe('on SQLite', () => {
  needs('Python', 'python3 -c "import sqlite3"')

  /** A native connection that stays open in another process. */
  function native(file) {
    const program = `
import json, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
for line in sys.stdin: print(json.dumps([row[0] for row in db.execute(line)]), flush=True)`
    const child = spawn('python3', ['-c', program, file], { stdio: ['pipe', 'pipe', 'inherit'] })
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
    onTestFinished(() => once(child.stdin.end() && child, 'exit'))
    return async (sql) => child.stdin.write(`${sql}\n`) && JSON.parse((await lines.next()).value)
  }

  test.each(['delete', 'wal'])('open connections in %s mode go on with the seed', async (mode) => {
    const db = await box.database(box.project(notes({ engine: 'sqlite' })))
    const [writer, reader] = [native(db.env.DATABASE_PATH), native(db.env.DATABASE_PATH)]
    await writer(`PRAGMA journal_mode = ${mode}`)
    for (const last of ['SELECT 1', 'PRAGMA wal_checkpoint(truncate)', 'ALTER TABLE notes RENAME body TO text']) {
      await writer('INSERT INTO notes (body) SELECT hex(zeroblob(50000))')
      await writer('CREATE TABLE stray (a)')
      await writer(last)
      expect(await reader('SELECT count(*) FROM notes')).toEqual([3])
      await db.reset()
      for (const app of [reader, writer]) {
        expect(await app('SELECT body FROM notes')).toEqual(['one', 'two'])
        expect(await app('SELECT name FROM sqlite_master')).toEqual(['notes'])
        expect(await app('PRAGMA integrity_check')).toEqual(['ok'])
        expect(await app('PRAGMA journal_mode')).toEqual([mode])
      }
    }
  })

  describe.each(['listed by Linux', 'probed with sqlite3'])('with locks %s', (way) => {
    needs('sqlite3', 'command -v sqlite3')
    beforeEach(() => void (machine.hasProcLocks = way === 'listed by Linux'))

    test.each([
      ['delete', 'DELETE FROM notes'],
      ['delete', 'SELECT * FROM notes'],
      ['memory', 'DELETE FROM notes'],
      ['wal', 'DELETE FROM notes'],
      ['wal', 'SELECT * FROM notes'],
    ])('in %s mode, an open %s is waited for', async (mode, statement) => {
      const db = await box.database(box.project(notes({ engine: 'sqlite' })))
      const app = native(db.env.DATABASE_PATH)
      for (const sql of [`PRAGMA journal_mode = ${mode}`, "UPDATE notes SET body = 'new'", 'BEGIN', statement])
        await app(sql)
      const order = []
      const resetting = db.reset().then(() => order.push('reset'))
      await app('WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500000) SELECT max(i) FROM n')
      order.push('commit')
      await Promise.all([app('COMMIT'), resetting])
      expect(order).toEqual(['commit', 'reset'])
      expect(await app('SELECT body FROM notes')).toEqual(['one', 'two'])
    })
  })

  test("a transaction that stays open fails the reset, on withDatabase's own client too", async () => {
    await withDatabase({ cwd: box.project(notes({ engine: 'sqlite' })).path }, async (client, db) => {
      client.exec('BEGIN; DELETE FROM notes')
      await expect(db.reset()).rejects.toMatchObject({ code: 'reset-blocked' })
      client.exec('COMMIT')
      await db.reset()
      expect(client.all('SELECT body FROM notes')).toHaveLength(2)
    })
  })
})
