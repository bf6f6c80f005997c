import type { Client } from 'pg'
import { sqlError, type SqlFile } from '../steps/sql-file.ts'
import { nextToken, statementsOf, type Statement } from '../steps/statements.ts'
import { DIALECT } from './dialect.ts'
import { EXTENSIONS, OPEN_EXTENSIONS } from './extensions.ts'

/** Every stack shares the extensions, and the comment on a stack's schema names its owner. */
const NOT_ITS_OWN = /^(drop\s+extension|comment\s+on\s+(extension|schema))\b/i

const SETS_PATH = /^(set\s+(local\s+|session\s+)?search_path|select\s+(pg_catalog\.)?set_config\s*\(\s*'search_path')/i

/**
 * A file's statements for a stack that has only a schema. pg_dump and migration generators spell out `public`,
 * which every stack shares, so it is read as "the stack's own schema, or the extension that has this name".
 */
export async function confine(client: Client, schema: string, file: SqlFile): Promise<Iterable<Statement>> {
  const { rows } = await client.query<{ search_path: string }>('SHOW search_path')
  const pin = `SET search_path = ${rows[0]?.search_path};`
  return (function* () {
    for (const statement of statementsOf(file.text, DIALECT)) {
      const { text, offset } = statement
      if (SETS_PATH.test(text)) {
        yield { offset, text: pin }
      } else if (/^create\s+extension\b/i.test(text)) {
        const name = /^create\s+extension\s+(?:if\s+not\s+exists\s+)?("[^"]+"|\w+)/i.exec(text)?.[1]
        const create = `CREATE EXTENSION IF NOT EXISTS ${name} SCHEMA ${EXTENSIONS} CASCADE;`
        yield { offset, text: `${OPEN_EXTENSIONS} ${create}` }
      } else if (/^(create|drop|alter)\s+schema\s+(?!(if\s+(not\s+)?exists\s+)?"?public\b)/i.test(text)) {
        const hint = 'For a project with several schemas, remove database.isolation'
        throw sqlError(file, { offset, message: 'every stack would share this schema', hint })
      } else if (NOT_ITS_OWN.test(text)) {
        continue
      } else if (/^drop\b/i.test(text)) {
        for (const part of dropInside(withoutPublic(text, schema), schema, pin)) yield { offset, text: part }
      } else {
        yield { ...statement, text: withoutPublic(text, schema) }
      }
    }
  })()
}

/**
 * What the stack's schema lacks would be looked for further along the path, among the user's own things. A routine
 * is qualified instead, since the types of its arguments may be found there.
 */
function dropInside(drop: string, schema: string, pin: string): string[] {
  const routine = /^drop\s+\w+\s+(if\s+exists\s+)?(?=("[^"]+"|\w+)\s*\()/i
  return routine.test(drop) ? [drop.replace(routine, `$&${schema}.`)] : [`SET search_path = ${schema};`, drop, pin]
}

/** Without its qualifier, a name is found on the pinned search path. Text values stay as they are. */
function withoutPublic(sql: string, schema: string): string {
  if (!/public/i.test(sql)) return sql
  const isCode = /^(do|create\s+(or\s+replace\s+)?(function|procedure))\b/i.test(sql)
  let [result, copied, previous] = ['', 0, '']
  for (let token = nextToken(sql, 0, DIALECT); token; token = nextToken(sql, token.end, DIALECT)) {
    const { kind, start, end } = token
    const text = sql.slice(start, end)
    const replace = (replacement: string, upTo: number = end): void => {
      result += sql.slice(copied, start) + replacement
      copied = upTo
    }
    if (/^(public|"public")$/i.test(text)) {
      if (sql[end] === '.') replace('', end + 1)
      else if (/^(schema|search_path)( if( not)? exists| to| =)?$/i.test(previous)) replace(schema)
    } else if (kind === 'body' && isCode) {
      const tag = text.slice(0, text.indexOf('$', 1) + 1)
      replace(tag + withoutPublic(text.slice(tag.length, -tag.length), schema) + tag)
    } else if (kind === 'string' && (/^(next|set|curr)val \($/i.test(previous) || sql.startsWith('::regclass', end))) {
      replace(text.replace(/^'(public|"public")\./, "'"))
    }
    previous = /^(if|not|exists|to|=|\()$/i.test(text) ? `${previous} ${text}` : text
  }
  return result + sql.slice(copied)
}
