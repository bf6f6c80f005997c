import { nextToken, type Lexicon, type Statement, type Token } from '../steps/statements.ts'

/** A comment that starts with `!` or `M!` holds code, unless its version is one that no server reaches. */
const DIALECT: Lexicon = {
  blank: /[ \t-\r]+|(--(?![!-\uffff])|#)[^\n]*|\/\*(?!M?!(?!999999))[^]*?(\*\/|$)/y,
  tokens: {
    "'": ['string', /'[^'\\]*(?:(?:\\[^]?|'')[^'\\]*)*'?/y],
    '"': ['string', /"[^"\\]*(?:(?:\\[^]?|"")[^"\\]*)*"?/y],
    '`': ['quoted', /`[^`]*(?:``[^`]*)*`?/y],
    '/': ['meta', /\/\*M?!\d*/y],
    '*': ['meta', /\*\/(?!\*)/y],
  },
}

const WITHOUT_ESCAPES: Lexicon = {
  ...DIALECT,
  tokens: { ...DIALECT.tokens, "'": ['string', /'[^']*'?/y], '"': ['string', /"[^"]*"?/y] },
}

const DELIMITER_LINE = /delimiter[ \t]+(['"`]?)(\S+)\1[^\n]*/iy

/** The opening words of a statement that may hold others. */
const COMPOUND =
  /^(begin not atomic|(create|alter) (or replace )?(definer .*)?(aggregate )?(procedure|function|trigger|event|package)|if|case|loop|while|repeat|for) /

const ENDS_OTHER = /^\s+(if|case|loop|while|repeat|for)\b/i

/** After these, a name with a dot in it is that of a database and one of its objects. */
const BEFORE_OBJECT =
  /^(from|join|into|update|insert|replace|ignore|tables?|truncate|references|exists|view|trigger|procedure|function|event|sequence|call|to|like)$/

/** A token, with a word or a name in lower case and without its quotes. Strings have no value. */
export interface Word extends Token {
  value: string
}

/** What takes the place of the text from `start` to `end`. */
export interface Edit {
  start: number
  end: number
  text: string
}

/** Splits a file as the `mysql` program would, and leaves the delimiters out. A body in BEGIN and END needs no DELIMITER. */
export function* statementsOf(sql: string): Generator<Statement> {
  let [delimiter, dialect] = [';', DIALECT]
  for (let first = nextToken(sql, 0, dialect); first;) {
    DELIMITER_LINE.lastIndex = first.start
    const command = DELIMITER_LINE.exec(sql)
    const [end, next] = command ? [first.start, DELIMITER_LINE.lastIndex] : scan(sql, first, delimiter, dialect)
    delimiter = command?.[2] ?? delimiter
    const text = sql.slice(first.start, end)
    if (/^set\b[^;]*\bsql_mode\s*=/i.test(text))
      dialect = /no_backslash_escapes/i.test(text) ? WITHOUT_ESCAPES : DIALECT
    if (text) yield { text, offset: first.start }
    first = nextToken(sql, next, dialect)
  }
}

/** The first `limit` tokens, without the marks around conditional comments. */
export function wordsOf(sql: string, limit: number = Infinity): Word[] {
  const words: Word[] = []
  for (
    let token = nextToken(sql, 0, DIALECT);
    token && words.length < limit;
    token = nextToken(sql, token.end, DIALECT)
  ) {
    if (token.kind !== 'meta') words.push({ ...token, value: valueOf(sql, token) })
  }
  return words
}

export function withoutComments(sql: string): string {
  let [code, at] = ['', 0]
  for (let token = nextToken(sql, 0, DIALECT); token; token = nextToken(sql, at, DIALECT)) {
    code += (token.start > at ? ' ' : '') + sql.slice(token.start, token.end)
    at = token.end
  }
  return code
}

/** A statement's first words, each followed by a space. */
export function openingOf(sql: string): string {
  return wordsOf(sql, 12).reduce((opening, { value }) => `${opening}${value} `, '')
}

/** The words that name a database, as `shop` does in `shop.items`, and the dot after each. `isSure` if it can't be a table's name. */
export function qualifiersOf(words: Word[]): (Word & { isSure: boolean })[] {
  const isDot = (index: number): boolean => words[index]?.kind === 'sign' && words[index].value === '.'
  const alone = new Set(words.flatMap(({ value }, index) => (isDot(index + 1) ? [] : value)))
  const isOnTable = words.slice(0, 10).some(({ kind, value }) => kind === 'word' && /^(index|trigger)$/.test(value))
  const firstOn =
    isOnTable && /^(create|drop)$/.test(words[0]?.value ?? '') ? words.findIndex(({ value }) => value === 'on') : NaN
  return words.flatMap((word, index) => {
    if (!isDot(index + 1) || isDot(index - 1) || word.kind === 'sign' || word.kind === 'string') return []
    let at = index - 1
    while (words[at]?.value === '(') at--
    const before = words[at]
    const isIntroduced =
      at === index - 1
        ? BEFORE_OBJECT.test(before?.value ?? '') || at === firstOn
        : /^(from|join|nextval|lastval)$/.test(before?.value ?? '')
    // `ON DUPLICATE KEY UPDATE` and `EXTRACT(DAY FROM` are followed by a column.
    const isBeforeColumn =
      words[index - 2]?.value === 'key' ||
      (before?.value === 'from' && /^(extract|trim)$/.test(words[index - 4]?.value ?? ''))
    const isSure = isDot(index + 3) || (before?.kind === 'word' && isIntroduced && !isBeforeColumn)
    return isSure || !alone.has(word.value) ? { ...word, end: words[index + 1]?.end ?? word.end, isSure } : []
  })
}

/** The same statement for any database, if it named this one. */
export function unqualified(sql: string, database: string): string {
  const name = database.toLowerCase()
  if (!sql.toLowerCase().includes(name)) return sql
  const own = qualifiersOf(wordsOf(sql)).filter(({ value }) => value === name)
  return edited(
    sql,
    own.map((word) => ({ ...word, text: '' })),
  )
}

export function edited(sql: string, edits: Edit[]): string {
  let [result, at] = ['', 0]
  for (const { start, end, text } of edits.toSorted((a, b) => a.start - b.start)) {
    result += sql.slice(at, start) + text
    at = end
  }
  return result + sql.slice(at)
}

/** Where the statement ends, and where the search for the next begins. */
function scan(sql: string, first: Token, delimiter: string, dialect: Lexicon): [end: number, next: number] {
  const isCompound = COMPOUND.test(openingOf(sql.slice(first.start, first.start + 1000).split(';', 1)[0] ?? ''))
  let [end, depth, previous] = [first.start, 0, '']
  for (let token: Token | undefined = first; token; token = nextToken(sql, token.end, dialect)) {
    const { kind, start } = token
    if (kind === 'sign' && sql.startsWith(delimiter, start) && (delimiter !== ';' || depth <= 0))
      return [end, start + delimiter.length]
    if (kind === 'sign' && sql[start] === ';' && !isCompound) return [end, token.end]
    // `$$` may be the end of a word.
    const inside = kind === 'word' && delimiter !== ';' ? sql.slice(start, token.end).indexOf(delimiter) : -1
    if (inside >= 0) return [start + inside, start + inside + delimiter.length]
    end = token.end
    if (!isCompound) continue
    const word = kind === 'quoted' ? '' : valueOf(sql, token)
    if (word === 'begin' && previous !== '.') depth++
    // A block's END follows a statement, unlike that of a CASE expression. That of an IF or a loop names its kind.
    else if (word === 'end' && /^(;|begin)$/.test(previous) && !ENDS_OTHER.test(sql.slice(end, end + 40))) depth--
    previous = word
  }
  return [end, sql.length]
}

function valueOf(sql: string, { kind, start, end }: Token): string {
  if (kind === 'string') return ''
  const text = sql.slice(start, end).toLowerCase()
  return kind === 'quoted' ? text.slice(1, -1).replaceAll('``', '`') : text
}
