import { nextToken, past, type Dialect, type Token } from './tokens.ts'

export interface Statement {
  text: string
  /** Where it starts in the file. */
  offset: number
  /** The rows that follow `COPY … FROM stdin`. */
  rows?: { text: string; offset: number }
}

/** The statements whose bodies hold others, between BEGIN and END. */
const COMPOUND: Record<Dialect, RegExp> = {
  postgres: /^create (or replace )?(function|procedure) /,
  sqlite: /^create (temp(orary)? )?trigger /,
}

/** Splits a file as psql or the sqlite3 shell would, so that a failure can be given its line. */
export function* statementsOf(sql: string, dialect: Dialect): Generator<Statement> {
  for (let first = nextToken(sql, 0, dialect); first;) {
    const { end, copies } = first.kind === 'meta' ? { end: first.end, copies: false } : scan(sql, first, dialect)
    const statement: Statement = { text: sql.slice(first.start, end), offset: first.start }
    let next = end
    if (copies) {
      const offset = past(sql, '\n', end)
      const terminator = /(?<=\n)\\\.\r?(\n|$)/g
      terminator.lastIndex = offset
      const found = terminator.exec(sql)
      statement.rows = { text: sql.slice(offset, found?.index), offset }
      next = found ? terminator.lastIndex : sql.length
    }
    if (statement.text !== ';') yield statement
    first = nextToken(sql, next, dialect)
  }
}

function scan(sql: string, first: Token, dialect: Dialect): { end: number; copies: boolean } {
  let [opening, previous, parentheses, blocks, copies] = ['', '', 0, 0, false]
  for (let token: Token | undefined = first; token; token = nextToken(sql, token.end, dialect)) {
    if (token.kind !== 'sign' && token.kind !== 'word') continue
    const text = sql.slice(token.start, token.end).toLowerCase()
    if (text === '(') parentheses++
    else if (text === ')') parentheses--
    else if (text === ';' && parentheses <= 0 && blocks <= 0) return { end: token.end, copies }
    else if (token.kind === 'word' && parentheses <= 0) {
      if (opening.length < 40) opening += `${text} `
      if (text === 'stdin' && previous === 'from') copies = opening.startsWith('copy ')
      const opens = dialect === 'sqlite' ? text === 'begin' : text === 'atomic' && previous === 'begin'
      if (opens && COMPOUND[dialect].test(opening)) blocks = 1
      // A statement in a body ends in a semicolon, which tells this END from that of a CASE.
      else if (text === 'end' && (previous === ';' || previous === 'atomic')) blocks = 0
    }
    previous = text
  }
  return { end: sql.length, copies }
}
