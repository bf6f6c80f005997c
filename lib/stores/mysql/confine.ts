import { databaseName } from '../database-name.ts'
import { sqlError, type SqlFile } from '../steps/sql-file.ts'
import type { Statement } from '../steps/statements.ts'
import type { CopyRequest } from '../store.ts'
import { select, type Client } from './connect.ts'
import { edited, openingOf, qualifiersOf, statementsOf, wordsOf, type Edit, type Word } from './dialect.ts'

/** What a dump says about the replication of the server that it came from. */
const REPLICATION =
  /^(set (@ @ )?(\w+ (\. )?)?(gtid_purged|gtid_slave_pos|sql_log_bin) |change (master|replication) |(start|stop) (slave|replica) )/

const ABOUT_DATABASE = /^(use|(create|create or replace|alter|drop) (database|schema)( if( not)? exists)?) /

/** Rows, which are most of a dump, and name nothing but their table. */
const DUMPED_ROWS = /^(INSERT|REPLACE)( IGNORE)? INTO `[^`]+` (\([^()]*\) )?VALUES\s\([^.]/

const ACCOUNT_PART = String.raw`(\`[^\`]*\`|'[^']*'|"[^"]*"|[\w.%$-]+)`
const DEFINER = new RegExp(String.raw`definer\s*=\s*${ACCOUNT_PART}(@${ACCOUNT_PART}|\(\))?`, 'iy')

/** MySQL and MariaDB each lack the other's default collation, and have one that sorts by the same rules. */
const COLLATIONS: [RegExp, string][] = [
  [/^utf8mb4_0900_bin$/, 'utf8mb4_nopad_bin'],
  [/^utf8mb4_0900_(\w+)$/, 'utf8mb4_uca1400_nopad_$1'],
  [/^utf8mb4_uca1400_(?:nopad_)?(\w+)$/, 'utf8mb4_0900_$1'],
  [/^utf8mb3_uca1400_ai_ci$/, 'utf8mb3_unicode_520_ci'],
]

const SERVERS_OWN = ['information_schema', 'performance_schema', 'sys', 'mysql']

interface Server {
  /** The names that the file has for the stack's database. */
  aliases: string[]
  /** The databases that it must not name. */
  foreign: string[]
  collations: Set<string>
  isMariadb: boolean
}

/**
 * A file's statements as they must be run here. The database that it creates or uses is the stack's own, and what it says
 * of another server's accounts and replication is left out. Nothing is run if it would reach another database.
 */
export async function confine(client: Client, file: SqlFile, request: CopyRequest): Promise<Statement[]> {
  const statements = [...statementsOf(file.text)]
  const [{ own = '', version = '' } = {}] = await select<Record<string, string>>(
    client,
    'SELECT DATABASE() AS own, VERSION() AS version',
  )
  const names = async (sql: string): Promise<string[]> =>
    (await select<{ name: string }>(client, sql)).map(({ name }) => name.toLowerCase())
  const aliases = [own.toLowerCase(), databaseName(request).toLowerCase(), ...aliasOf(file, statements)]
  const others = request.database.url ? await names('SELECT schema_name AS name FROM information_schema.schemata') : []
  const isMariadb = version.includes('MariaDB')
  const lacked = isMariadb ? '_0900_' : '_uca1400_'
  const collations = file.text.includes(lacked)
    ? await names('SELECT collation_name AS name FROM information_schema.collations')
    : []
  const foreign = others.filter((name) => !aliases.includes(name) && !SERVERS_OWN.includes(name))
  const server = { aliases, foreign, collations: new Set(collations), isMariadb }
  return statements.flatMap((statement) => {
    const text =
      DUMPED_ROWS.test(statement.text) && !/\bselect\b/i.test(statement.text)
        ? statement.text
        : rewritten(file, statement, server)
    return text ? { ...statement, text } : []
  })
}

/** The database that the file uses, or else the first that it creates. */
function aliasOf(file: SqlFile, statements: Statement[]): string[] {
  const named = statements.flatMap(({ text, offset }) => {
    const head = ABOUT_DATABASE.exec(openingOf(text.slice(0, 1000)))?.[0]
      .trim()
      .split(' ')
    return head ? { verb: head[0], name: wordsOf(text)[head.length]?.value ?? '', offset } : []
  })
  const used = named.filter(({ verb }) => verb === 'use')
  const first = used[0] ?? named.find(({ verb }) => verb === 'create')
  const second = used.find(({ name }) => name !== first?.name)
  if (!second) return first ? [first.name] : []
  const message = `the file uses two databases, ${first?.name} and ${second.name}`
  throw sqlError(file, {
    offset: second.offset,
    message,
    hint: 'Give each a file of its own, and an entry under databases',
  })
}

/** Nothing if the statement is to be left out. */
function rewritten(file: SqlFile, { text, offset }: Statement, server: Server): string | undefined {
  const opening = openingOf(text)
  if (!opening || REPLICATION.test(opening)) return undefined
  // Of these locks only their commit matters here, and MariaDB's dumps leave out a sequence that their rows need.
  if (/^(un)?lock tables? /.test(opening)) return 'COMMIT'
  const words = wordsOf(text)
  const refuse = ({ start }: Word, message: string): never => {
    throw sqlError(file, { offset: offset + start, message, hint: "Leave the database's name out" })
  }
  const edits: Edit[] = []
  for (const word of qualifiersOf(words)) {
    if (server.aliases.includes(word.value)) edits.push({ ...word, text: '' })
    else if (server.foreign.includes(word.value)) refuse(word, `${word.value} is another database on this server`)
  }
  for (const [index, word] of words.entries()) {
    const [before, next] = [words[index - 1]?.value, words[index + 1]?.value ?? '']
    const leadsOut =
      word.value === 'use'
        ? before === ';'
        : word.value === 'drop' && /^(database|schema)$/.test(next) && before === ';'
    if (word.kind === 'word' && leadsOut)
      refuse(word, `a ${word.value.toUpperCase()} here would reach another database`)
    DEFINER.lastIndex = word.start
    if (
      word.value === 'definer' &&
      index < 8 &&
      /^(create|alter) /.test(opening) &&
      !/^\w+ table /.test(opening) &&
      DEFINER.test(text)
    )
      edits.push({ start: word.start, end: DEFINER.lastIndex, text: '' })
    const collation = server.collations.size > 0 && standIn(word, server)
    if (collation) edits.push({ ...word, text: collation })
  }
  const result = edited(text, edits)
  if (ABOUT_DATABASE.test(opening)) return databaseOptions(result, opening, server)
  const setsMode = !server.isMariadb && /^set .*\bsql_mode /.test(opening)
  return setsMode ? result.replace(/NO_AUTO_CREATE_USER,|,?NO_AUTO_CREATE_USER/, '') : result
}

function standIn({ value }: Word, { collations, isMariadb }: Server): string | undefined {
  if (collations.has(value) || value.includes('_0900_') !== isMariadb) return undefined
  const found = COLLATIONS.find(([pattern]) => pattern.test(value))
  return found && value.replace(...found)
}

/** Of all that a file says about its database, only the character set and the collation apply to the stack's. */
function databaseOptions(text: string, opening: string, { aliases }: Server): string | undefined {
  const [verb, ...head] = ABOUT_DATABASE.exec(opening)?.[0].trim().split(' ') ?? []
  if (verb !== 'alter' && (verb !== 'create' || !aliases.includes(wordsOf(text)[head.length + 1]?.value ?? '')))
    return undefined
  const options = text.match(/\b(character\s+set|charset|collate)[\s=]+['"`]?\w+['"`]?/gi)
  return options ? `ALTER DATABASE ${options.join(' ')}` : undefined
}
