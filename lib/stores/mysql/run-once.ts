import { codeOf } from '../../errors/error.ts'
import { progressOf } from '../kept/parts.ts'
import { sqlError, unfinishedError, type Kept, type SqlFile } from '../steps/sql-file.ts'
import type { Statement } from '../steps/statements.ts'
import { select, type Client } from './connect.ts'
import { openingOf, wordsOf } from './dialect.ts'
import { digestOfDefinitions, MARKS, newMark } from './marks.ts'
import { tablesOf } from './tables.ts'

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

const TRANSACTIONAL = /^(innodb|rocksdb)$/i

/**
 * Runs a file on kept data. Statements that only change rows are committed together, unless the file says otherwise.
 * Every commit is announced first, so that a later attempt goes on after the last one that happened.
 */
export async function runOnce(session: FileRun, all: Statement[], kept: Kept): Promise<void> {
  const { file, client, observer, run } = session
  const { done, note } = progressOf(file, all, kept)
  refuseLostState(file, all, done)
  await observer.query(`CREATE TABLE IF NOT EXISTS ${MARKS} (id char(36) PRIMARY KEY) ENGINE = InnoDB`)
  let unsafe: string[] | undefined
  /** Who began the open transaction. */
  let opener: 'file' | 'harness' | undefined
  let isAutocommit = true
  const commit = async (statements: number): Promise<void> => {
    if (!opener) return
    const { transaction, insert } = newMark()
    note(statements, { transaction })
    await client.query(`${insert}; COMMIT`)
    opener = undefined
  }
  const begin = async (): Promise<void> => {
    if (!opener) await client.query('START TRANSACTION')
    opener ??= isAutocommit ? 'harness' : 'file'
  }

  for (const [index, statement] of all.entries()) {
    const { text } = statement
    const opening = openingOf(text)
    const kind = KINDS.find(([, pattern]) => pattern.test(opening))?.[0]
    if (kind === 'setting') {
      const isAboutTransactions = /^set .*\b(autocommit|transaction) /.test(opening)
      if (isAboutTransactions && (opener === 'harness' || !isAutocommit)) await commit(index)
      // One that is repeated may name what later statements have dropped.
      await run(statement).catch((error) =>
        index < done && codeOf(error) === 'step-failed' ? undefined : Promise.reject(error),
      )
      if (isAboutTransactions)
        isAutocommit = (await select<{ isOn: number }>(client, 'SELECT @@autocommit AS isOn'))[0]?.isOn === 1
    } else if (index < done) continue
    else if (kind === 'commit') await commit(index + 1)
    else if (kind === 'begin' || kind === 'rollback') {
      if (kind === 'begin' || opener === 'harness') await commit(index)
      await run(statement)
      opener = kind === 'begin' ? 'file' : undefined
    } else if (kind === 'rows') {
      unsafe ??= (await tablesOf(observer)).flatMap(({ name, engine }) =>
        TRANSACTIONAL.test(engine) ? [] : name.toLowerCase(),
      )
      const isFinal =
        unsafe.length > 0 && !/^(select|show) /.test(opening) && namesIn(text).some((name) => unsafe?.includes(name))
      // MyISAM and its kin keep each row as it is written, whatever becomes of the transaction.
      if (isFinal) await commit(index).then(() => note(index, { hasBegunNext: true }))
      await begin().then(() => run(statement))
      if (isFinal) await commit(index + 1)
    } else if (kind === 'program' || (opener === 'file' && opening.startsWith('execute '))) {
      if (opener === 'harness') await commit(index)
      // If it commits anything, it commits this row too.
      const { transaction, insert } = newMark()
      note(index, { transaction, hasBegunNext: true })
      await begin().then(() => client.query(`${insert}; SET autocommit = 0`))
      await run(statement)
      if (opener === 'harness') await commit(index + 1)
      if (isAutocommit && !opener) await client.query('SET autocommit = 1')
      unsafe = undefined
    } else {
      await commit(index)
      const names = opening.startsWith('execute ') ? undefined : namesIn(text)
      const { transaction, insert } = newMark({ names, before: await digestOfDefinitions(observer, names) })
      note(index + 1, { transaction })
      await client.query('START TRANSACTION')
      await run(statement, `${insert}; COMMIT`)
      unsafe = undefined
    }
  }
  if (opener === 'file') throw unfinishedError(file)
  await commit(all.length)
  note(all.length)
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
    const made = temporary
      ? [temporary]
      : (code.match(/(?<=^set |^set .*, )@\w+(?= (: )?=)|@\w+(?= : =)|(?<= into (@\w+ , )*)@\w+/g) ?? [])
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
