// How an env file is written. Its values come from dotenv, which doesn't tell how they were quoted.

export interface Assignment {
  name: string
  /** As it is written, with its quotes and without a comment that follows a space. */
  value: string
  /** Where its line starts and ends in the text. */
  start: number
  end: number
}

const ASSIGNMENT =
  /^[^\S\r\n]*(?:export[ \t]+)?([\w.-]+)(?:[ \t]*=|:(?=[ \t]))[ \t]*('(?:\\'|[^'])*'(?=[ \t]*(?:#|$))|"(?:\\"|[^"])*"(?=[ \t]*(?:#|$))|`[^`]*`(?=[ \t]*(?:#|$))|.*?(?=[ \t]*$|(?<=[ \t])#)).*/gm

/** `${NAME}`, `${NAME:-default}` or `${NAME-default}`, perhaps escaped. A default may hold a reference. */
const REFERENCE = /([\\$]?)\$\{(\w+)(?:(:?)-((?:[^{}]|\{[^{}]*\})*))?\}/g

export function assignmentsIn(text: string): Assignment[] {
  return Array.from(text.matchAll(ASSIGNMENT), ({ 0: whole, 1: name = '', 2: value = '', index }) => {
    return { name, value: value.trimEnd(), start: index, end: index + whole.length }
  })
}

/** Expands the references in a value. One that has neither a value nor a default stays as it is written. */
export function expandReferences(value: string, lookUp: (name: string) => string | undefined): string {
  return value.replace(REFERENCE, (whole, escape: string, name: string, colon?: string, fallback?: string) => {
    if (escape) return whole.slice(1)
    const found = lookUp(name)
    const usesDefault = fallback !== undefined && (found === undefined || (colon && found === ''))
    return usesDefault ? expandReferences(fallback, lookUp) : (found ?? whole)
  })
}

/** The names that a value refers to with no default. */
export function namesRequiredBy(value: string): string[] {
  return [...value.matchAll(REFERENCE)].flatMap(([, escape, name = '', , fallback]) =>
    escape || fallback !== undefined ? [] : name,
  )
}
