import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { createDatabase } from '../../../lib/index.ts'
import { endStatements, hasCommitted, runFile } from '../../../lib/stores/mysql/apply.ts'
import { cloneDatabase } from '../../../lib/stores/mysql/clone.ts'
import { MysqlReset } from '../../../lib/stores/mysql/reset/reset.ts'
import { track } from '../../../lib/stores/mysql/reset/track.ts'
import { administer, connect, databaseIn } from '../../../lib/stores/mysql/connect.ts'
import { dump, schemaOf } from '../../../lib/stores/mysql/contents.ts'
import { statementsOf, unqualified } from '../../../lib/stores/mysql/dialect.ts'
import { requireSelfContained } from '../../../lib/stores/mysql/existing.ts'
import { eventually } from '../../support/processes.ts'
import { libraryBox } from '../support.ts'
import { AWKWARD, CHANGES } from './awkward.ts'

const box = libraryBox()
let checkout, db
beforeAll(async () => {
  const config = { database: { engine: 'mysql' }, seeds: { awkward: 'awkward.sql' } }
  checkout = box.project({ 'awkward.sql': AWKWARD, 'harness.config.yaml': config })
  db = await createDatabase({ cwd: checkout.path })
  return () => db.drop()
})

const run = (url, sql) => administer(url, async (client) => (await client.query(sql))[0])
const column = async (url, sql) => (await run(url, sql)).map((row) => Object.values(row)[0])

function realDump(url, ...options) {
  const { port, username, password } = new URL(url)
  const signIn = ['--no-defaults', '-h127.0.0.1', `-P${port}`, `-u${username}`, `-p${password}`]
  return execFileSync('mysqldump', [...signIn, '-R', '-E', ...options, databaseIn(url)], { stdio: 'pipe' })
}
const contents = (url) => realDump(url, '--skip-comments', '--hex-blob').toString().replaceAll(databaseIn(url), '')

let count = 0
/** An empty database beside `db`, and a way to run a file on it as on kept data. */
async function blank({ isKept = true, timeout = 20 } = {}) {
  const name = `blank_${count++}`
  await run(db.url, `CREATE DATABASE ${name}`)
  const url = Object.assign(new URL(db.url), { pathname: name }).href
  const record = { parts: [] }
  const apply = (sql, saveParts = (parts) => void (record.parts = parts)) => {
    writeFileSync(join(checkout.path, 'a.sql'), sql)
    const request = {
      project: { name: 'shop', worktree: { root: checkout.path } },
      database: { id: 'database', key: 'database', timeout, url },
    }
    const kept = isKept ? { parts: record.parts, saveParts } : undefined
    return runFile(request, { kind: 'sql', name: 'a.sql' }, { address: { url }, kept })
  }
  return { url, record, apply }
}

describe('statements', () => {
  test.each([
    ["SELECT 'a\\';b', `c;`; # d;\nSELECT 1--1; -- e;", ["SELECT 'a\\';b', `c;`", 'SELECT 1--1']],
    ['/*M!999999\\- enable the sandbox mode */\n/*!40101 SET a = 1 */;', ['/*!40101 SET a = 1 */']],
    [
      'DELIMITER $$\nCREATE PROCEDURE p() BEGIN DO 1; END$$\nDO 2; DO 3$$',
      ['CREATE PROCEDURE p() BEGIN DO 1; END', 'DO 2', 'DO 3'],
    ],
    [
      'CREATE PROCEDURE p() BEGIN IF a THEN DO t.end; END IF; END; BEGIN; DO 1',
      ['CREATE PROCEDURE p() BEGIN IF a THEN DO t.end; END IF; END', 'BEGIN', 'DO 1'],
    ],
    [
      "SET sql_mode = 'NO_BACKSLASH_ESCAPES'; DO '\\'; DO 1",
      ["SET sql_mode = 'NO_BACKSLASH_ESCAPES'", "DO '\\'", 'DO 1'],
    ],
  ])('splits %j', (sql, texts) => {
    expect(Array.from(statementsOf(sql), ({ text }) => text)).toEqual(texts)
  })

  test("a database's name is told from a table's of the same name", () => {
    expect(unqualified("SELECT shop.id, shop.shop.n, 'shop.a' FROM shop.shop", 'shop')).toBe(
      "SELECT shop.id, shop.n, 'shop.a' FROM shop",
    )
  })
})

describe('a file', () => {
  test.each([false, true])('may be a real dump, which stays in its own database (kept: %s)', async (isKept) => {
    const { url, apply } = await blank({ isKept })
    const source = contents(db.url)
    const replication = "SET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ 'a:1-5';\n"
    await apply(Buffer.concat([Buffer.from(replication), realDump(db.url, '--databases', '--add-drop-database')]))
    expect(contents(db.url)).toBe(source)
    expect(await schemaOf({ url })).toEqual(await schemaOf(db))
    const rows = ['', '']
    await Promise.all([db, { url }].map((address, index) => dump(address, (text) => (rows[index] += text))))
    expect(rows[1]).toBe(rows[0])
    expect(await column(url, "SELECT hex(photo) FROM users WHERE name = 'ann'")).toEqual(['00FF275C80'])
  })

  test('names the line and the cause', async () => {
    const { apply } = await blank({ isKept: false })
    await expect(apply('DO 1;\nSELECT 1,\n  FROM x;')).rejects.toThrow("a.sql:3: syntax error near 'FROM x'")
    await expect(apply('USE a;\nUSE b;')).rejects.toThrow('a.sql:2: the file uses two databases, a and b')
    await expect(apply(`DO 1;\nDELETE FROM ${databaseIn(db.url)}.log`)).rejects.toThrow(
      /^a.sql:2: \w+ is another database/,
    )
    await expect(apply('BEGIN;\nDO 1;')).rejects.toThrow('a.sql:2: the file ends inside a transaction')
  })

  test('that times out leaves no statement running', async () => {
    const { url, apply } = await blank({ timeout: 0.2 })
    await expect(apply('DO SLEEP(60)')).rejects.toMatchObject({ code: 'step-timed-out' })
    expect(await column(url, "SELECT id FROM information_schema.processlist WHERE info LIKE 'DO SLEEP%'")).toEqual([])
  })
})

test('a template may name itself, but no other', async () => {
  const [own, other] = ['a', 'b'].map((digit) => `harness_seed_${digit.repeat(16)}`)
  const url = Object.assign(new URL(db.url), { pathname: own }).href
  for (const name of [own, other]) await run(db.url, `CREATE DATABASE ${name}; CREATE TABLE ${name}.t (n int)`)
  await run(url, `CREATE VIEW near AS SELECT * FROM ${own}.t`)
  await requireSelfContained({ url })
  await run(url, `CREATE VIEW far AS SELECT * FROM ${other}.t`)
  await expect(requireSelfContained({ url })).rejects.toThrow("The view far names one of the stack's databases")
})

describe('on kept data', () => {
  const FILE = `SET @n = 1; CREATE TABLE t (n int); INSERT INTO t VALUES (@n); ALTER TABLE t ADD m int;
    BEGIN; UPDATE t SET n = n + @n; COMMIT; UPDATE t SET n = n * 10;`

  test('a file that failed goes on after its last commit', async () => {
    const { url, apply } = await blank()
    await expect(apply(`${FILE}\nINSERT INTO t VALUES ('x')`)).rejects.toThrow('a.sql:3: Column count')
    await expect(apply(FILE.replace('(n int)', '(n bigint)'))).rejects.toThrow('which have changed since')
    await apply(FILE)
    expect([await column(url, 'SELECT n FROM t'), await column(url, 'SHOW TABLES')]).toEqual([[20], ['t']])
  })

  test.each(
    [1, 2, 3, 4, 5].flatMap((at) => [
      [at, 'before'],
      [at, 'after'],
    ]),
  )('a kill at record %i, %s it is saved, repeats and loses nothing', async (at, when) => {
    const { url, record, apply } = await blank()
    let saves = 0
    const dying = (parts) => {
      if (++saves < at || (saves === at && when === 'after')) record.parts = parts
      if (saves >= at) throw new Error('killed')
    }
    await expect(apply(FILE, dying)).rejects.toThrow('killed')
    const ends = []
    for (const { transaction } of record.parts) ends.push(!transaction || (await hasCommitted({ url }, transaction)))
    record.parts = record.parts.flatMap((part, index) => (ends[index] ? { ...part, transaction: undefined } : []))
    await apply(FILE)
    expect(await column(url, 'SELECT n FROM t')).toEqual([20])
  })

  test.each([
    [
      'CREATE TABLE t (n int); INSERT INTO t VALUES (1); SET @n = (SELECT 1); CREATE TABLE u (n int); DO @n, nope()',
      '@n was lost',
    ],
    ['CREATE TABLE t (n int UNIQUE) ENGINE = MyISAM; INSERT INTO t VALUES (1), (1)', 'commits as it goes'],
    ['CREATE PROCEDURE p() BEGIN CREATE TABLE t (n int); DO nope(); END; CALL p()', 'commits as it goes'],
    ['CREATE PROCEDURE p() DO nope(); CALL p()', 'does not exist'],
  ])('a second attempt at %s says: %s', async (sql, message) => {
    const { apply } = await blank()
    await expect(apply(sql)).rejects.toThrow(/does not exist|Duplicate/)
    await expect(apply(sql)).rejects.toThrow(message)
  })

  test('a failed transaction with calls in it is run again whole', async () => {
    const { url, apply } = await blank()
    const sql = (last) => `CREATE TABLE t (n int); CREATE PROCEDURE p() INSERT INTO t VALUES (2);
      BEGIN; INSERT INTO t VALUES (1); CALL p(); CALL ${last}(); COMMIT`
    await expect(apply(sql('nope'))).rejects.toThrow('does not exist')
    await apply(sql('p'))
    expect(await column(url, 'SELECT n FROM t')).toEqual([1, 2, 2])
  })

  test('a function that a SET calls has written once when the file is done', async () => {
    const { url, apply } = await blank()
    const sql = (
      last,
    ) => `CREATE TABLE t (n int); CREATE FUNCTION f() RETURNS int BEGIN INSERT INTO t VALUES (1); RETURN 2; END;
      SET @x = f(); INSERT INTO t VALUES (${last})`
    await expect(apply(sql('nope'))).rejects.toThrow('Unknown column')
    await apply(sql('@x'))
    expect(await column(url, 'SELECT n FROM t')).toEqual([1, 2])
  })

  test('DDL that is prepared from a variable can be corrected after it has failed', async () => {
    const { url, apply } = await blank()
    const sql = (change) => `CREATE TABLE t (n int); INSERT INTO t VALUES (1), (1);
      SET @s = concat('ALTER TABLE t ADD ', '${change}'); PREPARE s FROM @s; EXECUTE s`
    await expect(apply(sql('UNIQUE (n)'))).rejects.toThrow('Duplicate')
    await apply(sql('m int DEFAULT 3'))
    expect(await column(url, 'SELECT m FROM t')).toEqual([3, 3])
  })

  test.runIf(process.platform === 'linux')('the statement of a client that has hung up is ended', async () => {
    const { url } = await blank()
    const client = await connect(url)
    const running = () => column(url, "SELECT id FROM information_schema.processlist WHERE info LIKE 'DO SLEEP%'")
    void Promise.allSettled([client.query('DO SLEEP(60)')])
    await eventually(async () => expect(await running()).toHaveLength(1))
    await expect(endStatements({ url }, 0.05)).rejects.toMatchObject({ code: 'busy' })
    client.connection.stream.destroy()
    await endStatements({ url }, 2)
    expect(await running()).toEqual([])
  })
})

describe('reset', () => {
  let seed
  beforeAll(async () => {
    seed = contents(db.url)
    await db.reset()
  })

  /** These leave little trace, and matter once a reset has stopped comparing the tables that were written long ago. */
  const QUIET = ['cascades', 'TRUNCATE', 'tables that change places']
  const RECENT =
    'SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND update_time > now() - INTERVAL 2 SECOND'

  const rest = () => eventually(async () => expect(await run(db.url, RECENT)).toEqual([])).then(() => db.reset())

  test.each(Object.entries(CHANGES))('is exact after %s', async (name, sql) => {
    if (QUIET.includes(name)) await rest()
    await run(db.url, sql)
    await db.reset()
    expect(contents(db.url)).toBe(seed)
  })

  test('sees the write of a transaction that began in the same second as the last one', async () => {
    const client = await connect(db.url)
    onTestFinished(() => client.end())
    await client.query('UPDATE blue SET n = 7; UPDATE blue SET n = 1; START TRANSACTION WITH CONSISTENT SNAPSHOT')
    await rest()
    await client.query('UPDATE blue SET n = 5; COMMIT')
    await db.reset()
    expect(contents(db.url)).toBe(seed)
  })

  test('keeps values that the server shows as ?, in a copy and after DDL', async () => {
    const sql = `CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1);
      CREATE TABLE t (id int, mood enum('none', '😀') DEFAULT '😀', b binary(1) DEFAULT X'FF', FOREIGN KEY (id) REFERENCES a (id));
      INSERT INTO t (mood) VALUES ('😀')`
    const { url, apply } = await blank({ isKept: false })
    await apply(sql)
    const copy = { url: `${url}_copy` }
    await cloneDatabase(url, databaseIn(url), databaseIn(copy.url))
    await track(copy)
    const resetter = new MysqlReset(copy)
    onTestFinished(() => resetter.close())
    await run(copy.url, 'DROP TABLE t')
    await resetter.run()
    await run(copy.url, 'INSERT INTO t VALUES ()')
    expect(await column(copy.url, 'SELECT concat(mood, hex(b)) FROM t')).toEqual(['😀FF', '😀FF'])
    await expect(run(copy.url, 'INSERT INTO t (id) VALUES (2)')).rejects.toThrow('foreign key')
  })

  test('waits for a transaction without harming it, and names one that stays open', async () => {
    const client = await connect(db.url)
    onTestFinished(() => client.end())
    await client.query("BEGIN; UPDATE users SET name = 'bo' WHERE id = 50")
    const detail = [expect.stringContaining(`connection ${client.threadId} `)]
    await expect(db.reset()).rejects.toMatchObject({ code: 'reset-blocked', detail })
    await Promise.all([db.reset(), client.query('DO SLEEP(0.2); DELETE FROM blue; COMMIT')])
    expect(contents(db.url)).toBe(seed)
  })
})
