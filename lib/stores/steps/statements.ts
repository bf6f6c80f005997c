export interface Token {
  /** `quoted` is an identifier, `body` is a routine's text, and `meta` is a line meant for the engine's own client. */
  kind: 'word' | 'quoted' | 'string' | 'body' | 'meta' | 'sign'
  start: number
  end: number
}

/** How an engine's SQL differs from the rest, as far as splitting it goes. */
export interface Dialect {
  /** Its own tokens, by their first character. The patterns are sticky. */
  tokens: Record<string, [Token['kind'], RegExp]>
  nestsComments?: boolean
  /** Sticky, and matches spaces or one comment, if those aren't the standard's. */
  blank?: RegExp
  /** Matches where a body of statements opens. It sees a statement's first words and its last two, in lower case. */
  opensBody: RegExp
  /** `after` matches in the same way a statement that lines of data follow. `until` is global, and ends them. */
  rows?: { after: RegExp; until: RegExp }
}

/** As much of it as finding tokens takes. */
export type Lexicon = Pick<Dialect, 'tokens' | 'nestsComments' | 'blank'>

export interface Statement {
  text: string
  /** Where it starts in the file. */
  offset: number
  rows?: { text: string; offset: number }
}

const BLANK = /\s+|--[^\n]*/y
const WORD = /[\w\x80-\uffff][\w$\x80-\uffff]*/y
const QUOTES: Dialect['tokens'] = { "'": ['string', /'[^']*'?/y], '"': ['quoted', /"[^"]*"?/y] }

/** Splits a file as the engine's own client would, so that a failure can be given its line. */
export function* statementsOf(sql: string, dialect: Dialect): Generator<Statement> {
  for (let first = nextToken(sql, 0, dialect); first;) {
    const { end, rowsEnd } = first.kind === 'meta' ? { end: first.end } : scan(sql, first, dialect)
    const statement: Statement = { text: sql.slice(first.start, end), offset: first.start }
    let next = end
    if (rowsEnd) {
      const offset = (rowsEnd.lastIndex = sql.indexOf('\n', end) + 1 || sql.length)
      const found = rowsEnd.exec(sql)
      statement.rows = { text: sql.slice(offset, found?.index), offset }
      next = found ? rowsEnd.lastIndex : sql.length
    }
    if (statement.text !== ';') yield statement
    first = nextToken(sql, next, dialect)
  }
}

/** The first token at or after `from`, past spaces and comments. One that is never closed runs to the end. */
export function nextToken(sql: string, from: number, dialect: Lexicon): Token | undefined {
  const blankEnd = (at: number): number | undefined =>
    !dialect.blank && sql.startsWith('/*', at)
      ? commentEnd(sql, at + 2, dialect)
      : matchEnd(dialect.blank ?? BLANK, sql, at)
  let start = from
  for (let end = blankEnd(start); end; end = blankEnd(start)) start = end
  const first = sql[start]
  if (first === undefined) return undefined
  const own = dialect.tokens[first] ?? QUOTES[first]
  const ownEnd = own && matchEnd(own[1], sql, start)
  if (ownEnd) return { kind: own[0], start, end: ownEnd }
  const end = matchEnd(WORD, sql, start)
  return end ? { kind: 'word', start, end } : { kind: 'sign', start, end: start + 1 }
}

function scan(sql: string, first: Token, dialect: Dialect): { end: number; rowsEnd?: RegExp } {
  let [opening, previous, parentheses, isInBody] = ['', '', 0, false]
  let rowsEnd: RegExp | undefined
  for (let token: Token | undefined = first; token; token = nextToken(sql, token.end, dialect)) {
    if (token.kind !== 'sign' && token.kind !== 'word') continue
    const text = sql.slice(token.start, token.end).toLowerCase()
    if (text === '(') parentheses++
    else if (text === ')') parentheses--
    else if (text === ';' && parentheses <= 0 && !isInBody) return { end: token.end, rowsEnd }
    else if (token.kind === 'word' && parentheses <= 0) {
      if (opening.length < 40) opening += `${text} `
      const words = `${opening}${previous} ${text}`
      if (dialect.rows?.after.test(words)) rowsEnd = dialect.rows.until
      if (dialect.opensBody.test(words)) isInBody = true
      // A statement in a body ends in a semicolon, which tells this END from that of a CASE.
      else if (text === 'end' && (previous === ';' || previous === 'atomic')) isInBody = false
    }
    previous = text
  }
  return { end: sql.length, rowsEnd }
}

function commentEnd(sql: string, from: number, { nestsComments }: Lexicon): number {
  const edges = nestsComments ? /\/\*|\*\//g : /\*\//g
  edges.lastIndex = from
  for (let depth = 1; depth > 0;) {
    const edge = edges.exec(sql)
    if (!edge) return sql.length
    depth += edge[0] === '/*' ? 1 : -1
  }
  return edges.lastIndex
}

function matchEnd(pattern: RegExp, sql: string, at: number): number | undefined {
  pattern.lastIndex = at
  return pattern.test(sql) ? pattern.lastIndex : undefined
}
