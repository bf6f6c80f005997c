import { expecting } from '../../errors/expected.ts'
import { progressOf } from '../kept/parts.ts'
import { sqlError, unfinishedError, type Kept, type SqlFile } from '../steps/sql-file.ts'
import type { Statement } from '../steps/statements.ts'
import { queries, select, type Client } from './connect.ts'
import { openingOf, wordsOf } from './dialect.ts'
import { digestOfDefinitions, MARKS, newMark } from './marks.ts'

/** The connection that runs a file, and another to look at the database without changing the first one's session. */
export interface FileRun {
  file: SqlFile
  client: Client
  observer: Client
  /** `after` goes in the same request, so the server runs it even if harness has been killed meanwhile. */
  run: (statement: Statement, after?: string) => Promise<void>
}

/** By a statement's opening words. Any other commits by itself, as DDL does. */
const KINDS = [
  ['setting', /^(set (?!password |default role |statement )|prepare |deallocate |drop prepare )/],
  ['program', /^(call |begin not atomic |(if|case|loop|while|repeat|for) )/],
  ['begin', /^(begin|start transaction) /],
  ['commit', /^commit /],
  ['rollback', /^rollback (?!(work )?to )/],
  [
    'rows',
    /^(insert|replace|update|delete|select|with|values|table|do|load|show|savepoint|release|rollback|\(|(create (or replace )?|drop )temporary) /,
  ],
] as const

/** A variable that a statement gives a value, among its words. */
const ASSIGNED = /@(?<=^set (.*, )?@)\w+(?= =)|@\w+(?= : =)|@(?<= into (@\w+ , )*@)\w+/g

/**
 * Runs a file on kept data. Statements that only change rows are committed together, unless the file says otherwise.
 * Every commit is announced first, so that a later attempt goes on after the last one that happened.
 */
export async function runOnce(session: FileRun, all: Statement[], kept: Kept): Promise<void> {
  const attempt = new Attempt(session, all, kept)
  refuseLostState(session.file, all, attempt.done)
  await session.observer.query(`CREATE TABLE IF NOT EXISTS ${MARKS} (id char(36) PRIMARY KEY) ENGINE = InnoDB`)
  for (const [index, statement] of all.entries()) await attempt.run(statement, index)
  await attempt.finish(all.length)
}

class Attempt {
  /** How many of the statements the data had before. */
  readonly done: number
  readonly #session: FileRun
  readonly #note: ReturnType<typeof progressOf>['note']
  /** How many have run, and how many are committed. Settings at the end don't count, so that they can be corrected. */
  #reached: number
  #committed: number
  /** Who began the open transaction. */
  #opener: 'file' | 'harness' | undefined
  #isAutocommit = true
  /** Whether the last announcement is still open, so that the next must not take it for a fact. */
  #isUnsure = false
  /** The tables that a rollback doesn't restore, until DDL changes that. */
  #unsafe: string[] | undefined

  constructor(session: FileRun, all: Statement[], kept: Kept) {
    let saved = kept.parts
    const saveParts: Kept['saveParts'] = (parts) =>
      kept.saveParts((saved = this.#isUnsure ? [...saved, ...parts.slice(-1)] : parts))
    const { done, note } = progressOf(session.file, all, { ...kept, saveParts })
    this.#session = session
    this.#note = note
    this.done = this.#reached = this.#committed = done
  }

  async run(statement: Statement, index: number): Promise<void> {
    const opening = openingOf(statement.text)
    const mayWrite = /^set @ \w/.test(opening) && (await callsFunction(this.#session.observer, statement.text))
    const kind = mayWrite ? 'rows' : KINDS.find(([, pattern]) => pattern.test(opening))?.[0]
    if (kind === 'setting')
      return index < this.done ? this.#setAgain(statement, opening) : this.#set(statement, opening)
    if (index < this.done) return
    if (kind === 'commit') await this.#commit(index + 1)
    else if (kind === 'begin' || kind === 'rollback') {
      if (kind === 'begin' || this.#opener === 'harness') await this.#commit()
      await this.#session.run(statement)
      this.#opener = kind === 'begin' ? 'file' : undefined
    } else if (kind === 'rows') await this.#write(statement, opening, index)
    else if (kind === 'program' || (this.#opener === 'file' && opening.startsWith('execute ')))
      await this.#call(statement, index)
    else await this.#define(statement, opening, index)
    this.#reached = index + 1
  }

  async finish(statements: number): Promise<void> {
    if (this.#opener === 'file') throw unfinishedError(this.#session.file)
    await this.#commit()
    this.#note(statements)
  }

  async #set(statement: Statement, opening: string): Promise<void> {
    const { client, run } = this.#session
    if (!/^set .*\b(autocommit|transaction) /.test(opening)) return run(statement)
    if (this.#opener === 'harness' || !this.#isAutocommit) await this.#commit()
    await run(statement)
    this.#isAutocommit = (await select<{ isOn: number }>(client, 'SELECT @@autocommit AS isOn'))[0]?.isOn === 1
  }

  /** A variable that was computed isn't computed again. A setting may name what later statements have dropped. */
  async #setAgain(statement: Statement, opening: string): Promise<void> {
    if (/^set @ \w/.test(opening) && wordsOf(statement.text).some(({ value }) => value === '(')) return
    await this.#set(statement, opening).catch(expecting(['step-failed']))
  }

  async #write(statement: Statement, opening: string, index: number): Promise<void> {
    const unsafe = (this.#unsafe ??= await unsafeTables(this.#session.observer))
    const isFinal =
      unsafe.length > 0 &&
      !/^(select|show) /.test(opening) &&
      namesIn(statement.text).some((name) => unsafe.includes(name))
    if (isFinal && this.#opener === 'harness') await this.#commit()
    if (isFinal) this.#note(this.#opener ? this.#committed : index, { hasBegunNext: true })
    await this.#begin()
    await this.#session.run(statement)
    if (isFinal && this.#opener === 'harness') await this.#commit(index + 1)
  }

  /** A routine may commit as it goes. If it commits anything, it commits the mark too. */
  async #call(statement: Statement, index: number): Promise<void> {
    const { client, run } = this.#session
    if (this.#opener === 'harness') await this.#commit()
    const { transaction, insert } = newMark()
    this.#note(index, { transaction, hasBegunNext: true })
    this.#isUnsure = true
    await this.#begin()
    await client.query(`${insert}; SET autocommit = 0`)
    await run(statement)
    this.#unsafe = undefined
    if (this.#opener === 'harness') await this.#commit(index + 1).then(() => client.query('SET autocommit = 1'))
  }

  async #define(statement: Statement, opening: string, index: number): Promise<void> {
    const { client, observer, run } = this.#session
    await this.#commit()
    const names = opening.startsWith('execute ') ? undefined : namesIn(statement.text)
    const { transaction, insert } = newMark({ names, before: await digestOfDefinitions(observer, names) })
    this.#note(index + 1, { transaction })
    await client.query('START TRANSACTION')
    const mark = `${insert}; COMMIT`
    // MySQL would keep the semicolon as part of a trigger's text. What a CREATE makes is evidence enough.
    await (opening.startsWith('create ') ? run(statement).then(() => client.query(mark)) : run(statement, mark))
    this.#unsafe = undefined
    this.#hasCommitted(index + 1)
  }

  async #begin(): Promise<void> {
    if (!this.#opener) await this.#session.client.query('START TRANSACTION')
    this.#opener ??= this.#isAutocommit ? 'harness' : 'file'
  }

  async #commit(statements: number = this.#reached): Promise<void> {
    if (!this.#opener) return
    const { transaction, insert } = newMark()
    this.#note(statements, { transaction })
    await this.#session.client.query(`${insert}; COMMIT`)
    this.#hasCommitted(statements)
  }

  #hasCommitted(statements: number): void {
    this.#committed = statements
    this.#opener = undefined
    this.#isUnsure = false
  }
}

/** MyISAM and its kin keep each row as it is written, whatever becomes of the transaction. A trigger may write to one. */
async function unsafeTables(client: Client): Promise<string[]> {
  const [tables = [], triggers = []] = await queries<{ name: string; body: string }>(client, [
    "SELECT LOWER(table_name) AS name FROM information_schema.tables WHERE table_schema = DATABASE() AND engine NOT IN ('InnoDB', 'RocksDB')",
    'SELECT LOWER(event_object_table) AS name, action_statement AS body FROM information_schema.triggers WHERE event_object_schema = DATABASE()',
  ])
  const names = tables.map(({ name }) => name)
  return [
    ...names,
    ...triggers.flatMap(({ name, body }) => (namesIn(body).some((one) => names.includes(one)) ? name : [])),
  ]
}

/** Whether it names one of the database's own functions, which may change rows. */
async function callsFunction(client: Client, text: string): Promise<boolean> {
  if (!text.includes('(')) return false
  const sql = `SELECT 1 FROM information_schema.routines
    WHERE routine_schema = DATABASE() AND routine_type = 'FUNCTION' AND LOWER(routine_name) IN (?)`
  return (await select(client, sql, [namesIn(text)])).length > 0
}

function namesIn(text: string): string[] {
  return [...new Set(wordsOf(text).flatMap(({ kind, value }) => (kind === 'word' || kind === 'quoted' ? value : [])))]
}

/** A new session can repeat a SET of constants, but not what the first one read from the data or kept in a temporary table. */
function refuseLostState(file: SqlFile, all: Statement[], done: number): void {
  if (done === 0) return
  const lost = new Set<string>()
  for (const [index, { text, offset }] of all.entries()) {
    const code = wordsOf(text)
      .map(({ value }) => value)
      .join(' ')
      .replaceAll('@ ', '@')
    const temporary = /^create (?:or replace )?temporary table (?:if not exists )?(\S+)/.exec(code)?.[1]
    const made = temporary ? [temporary] : (code.match(ASSIGNED) ?? [])
    const used = code
      .split(' ')
      .filter((word, at, words) => lost.has(word) && (!made.includes(word) || words.indexOf(word) < at))
    if (index >= done && used[0] && !code.startsWith('drop ')) {
      const hint =
        'To keep the data, make it again just above this line. To replace the data with a fresh copy of its seed, run harness reset'
      throw sqlError(file, { offset, message: `${used[0]} was lost when this file broke off on this data`, hint })
    }
    const isConstant = code.startsWith('set ') && !code.includes('(') && used.length === 0
    for (const name of made) lost[index < done && !isConstant ? 'add' : 'delete'](name)
    if (/^(insert|replace) /.test(code)) lost[index < done ? 'add' : 'delete']('last_insert_id')
  }
}
