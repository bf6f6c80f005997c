export type Dialect = 'postgres' | 'sqlite'

export interface Token {
  /** `quoted` is an identifier, `body` is dollar-quoted, and `meta` is a psql command such as `\connect`. */
  kind: 'word' | 'quoted' | 'string' | 'body' | 'meta' | 'sign'
  start: number
  end: number
}

const BLANK = /\s+|--[^\n]*/y
const WORD = /[\w\x80-\uffff][\w$\x80-\uffff]*/y
const DOLLARS = /\$(?:[A-Za-z_\x80-\uffff][\w\x80-\uffff]*)?\$/y
const CLOSERS: Record<Dialect, Record<string, string>> = {
  postgres: { "'": "'", '"': '"' },
  sqlite: { "'": "'", '"': '"', '`': '`', '[': ']' },
}

/** The first token at or after `from`, past spaces and comments. One that is never closed runs to the end. */
export function nextToken(sql: string, from: number, dialect: Dialect): Token | undefined {
  const start = skipBlanks(sql, from, dialect)
  const first = sql[start]
  if (first === undefined) return undefined
  const closer = CLOSERS[dialect][first]
  if (closer) return { kind: first === "'" ? 'string' : 'quoted', start, end: past(sql, closer, start + 1) }
  if (dialect === 'postgres') {
    if (first === '\\') return { kind: 'meta', start, end: past(sql, '\n', start) }
    if ((first === 'E' || first === 'e') && sql[start + 1] === "'")
      return { kind: 'string', start, end: pastEscapes(sql, start + 2) }
    const opened = first === '$' && matchEnd(DOLLARS, sql, start)
    if (opened) return { kind: 'body', start, end: past(sql, sql.slice(start, opened), opened) }
  }
  const end = matchEnd(WORD, sql, start)
  return end ? { kind: 'word', start, end } : { kind: 'sign', start, end: start + 1 }
}

export function past(sql: string, closer: string, from: number): number {
  const at = sql.indexOf(closer, from)
  return at < 0 ? sql.length : at + closer.length
}

function skipBlanks(sql: string, from: number, dialect: Dialect): number {
  for (let at = from; ;) {
    const end = sql.startsWith('/*', at) ? pastComment(sql, at + 2, dialect) : matchEnd(BLANK, sql, at)
    if (!end) return at
    at = end
  }
}

/** Postgres's comments nest. */
function pastComment(sql: string, from: number, dialect: Dialect): number {
  const edges = dialect === 'postgres' ? /\/\*|\*\//g : /\*\//g
  edges.lastIndex = from
  for (let depth = 1; depth > 0;) {
    const edge = edges.exec(sql)
    if (!edge) return sql.length
    depth += edge[0] === '/*' ? 1 : -1
  }
  return edges.lastIndex
}

function pastEscapes(sql: string, from: number): number {
  const edges = /\\.|''|'/gs
  edges.lastIndex = from
  for (let edge = edges.exec(sql); edge; edge = edges.exec(sql)) if (edge[0] === "'") return edges.lastIndex
  return sql.length
}

function matchEnd(pattern: RegExp, sql: string, at: number): number | undefined {
  pattern.lastIndex = at
  return pattern.test(sql) ? pattern.lastIndex : undefined
}
