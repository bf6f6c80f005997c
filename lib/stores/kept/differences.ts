import type { SchemaPart } from '../store.ts'

/** How kept data differs from what its branch builds, in words such as `column items.price`. */
export interface Differences {
  /** What the branch needs, and the data lacks or has in another form. */
  missing: string[]
  /** What the data has beyond the branch. */
  extra: string[]
  /** A way to mend it that keeps the data. */
  remedy?: string
}

/** A part of the schema that a branch builds. */
export interface WantedPart extends SchemaPart {
  /** Whether it holds a value that is another in every build, such as a random default. */
  varies?: boolean
}

/** A time that a migration took from the clock. Two builds may read the same one, so `varies` can't tell. */
const MOMENT = /\d{4}-\d\d-\d\d[ T]\d\d:[\d:.+Z-]+/g

const LITERAL = /'[^']*'|(?<![\w(])\d+/g

/** The columns and indexes of a table that is named itself are left out. */
export function compareSchemas(actual: SchemaPart[], wanted: WantedPart[]): Differences {
  const [had, needed] = [definitionsOf(actual), definitionsOf(wanted)]
  const lacking = (parts: SchemaPart[], other: Map<string, string>): string[] =>
    parts.filter(({ name, parent }) => !other.has(name) && (!parent || other.has(parent))).map(({ name }) => name)
  const changed = changedParts(actual, wanted).map(({ name }) => `${name} as this branch defines it`)
  return { missing: [...new Set([...lacking(wanted, had), ...changed])], extra: [...new Set(lacking(actual, needed))] }
}

/** The wanted parts that are there in another form. */
export function changedParts(actual: SchemaPart[], wanted: WantedPart[]): WantedPart[] {
  const [had, needed] = [definitionsOf(actual), definitionsOf(wanted)]
  return wanted.filter(({ name, varies }) => {
    const [one, other] = [had.get(name), needed.get(name)].map((text) => (varies ? text?.replace(LITERAL, '') : text))
    return one !== undefined && one !== other
  })
}

/** The differences that both comparisons found. */
export function commonTo(one: Differences, other: Differences): Differences {
  const [missing, extra] = [new Set(other.missing), new Set(other.extra)]
  return { missing: one.missing.filter((it) => missing.has(it)), extra: one.extra.filter((it) => extra.has(it)) }
}

export function isAny({ missing, extra }: Differences): boolean {
  return missing.length + extra.length > 0
}

function definitionsOf(parts: SchemaPart[]): Map<string, string> {
  return new Map(parts.map(({ name, definition }) => [name, definition.replace(MOMENT, '').replace(/\s+/g, ' ')]))
}
