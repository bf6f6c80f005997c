import type { Definition } from './definitions.ts'
import { attempt, readDefinitions, type Session } from './session.ts'

/** A statement may work once others have, or be undone by a later CASCADE. */
const ATTEMPTS = 2

/** Postgres prints `column IN ('a', 'b')` on a varchar in a way that it doesn't read back as the same expression. */
const VARCHAR_LIST = /(?<=(?:ANY|ALL) \()\((ARRAY\[(?:'(?:[^']|'')*'::character varying(?:, )?)+\])\)::text\[\]/g

function canBeMade({ create }: Definition): boolean {
  return !create.startsWith('-- ')
}

/** Undoes DDL by comparing definitions: it drops what is new or changed, and makes what is then missing. */
export class SchemaRestorer {
  /** How Postgres prints the definitions that were made again, by their original text. The two may differ. */
  readonly #reprinted = new Map<string, string>()

  /** Returns what it could not bring about, if anything. */
  async restore(session: Session, seed: Definition[]): Promise<string | undefined> {
    const wanted = byKey(seed)
    const attempts = new Map<string, number>()
    const failures = new Map<string, string>()
    const mayTry = (statement: string): boolean => (attempts.get(statement) ?? 0) < ATTEMPTS
    let made: Definition[] = []
    for (;;) {
      const present = byKey(await readDefinitions(session))
      for (const each of made) this.#reprinted.set(each.create, present.get(keyOf(each))?.create ?? '')
      const isRight = (key: string): boolean => this.#matches(wanted.get(key), present.get(key))
      const extra = [...present.values()].filter((each) => !isRight(keyOf(each)))
      const missing = [...wanted.values()].filter((each) => !isRight(keyOf(each)))

      const drops = extra.flatMap(({ drop }) => (drop && mayTry(drop) ? drop : []))
      const creates = drops.length > 0 ? [] : missing.filter((each) => canBeMade(each) && mayTry(each.create))
      if (drops.length + creates.length === 0) return describe(missing, extra, failures)
      for (const statement of [...drops, ...creates.map(({ create }) => create)]) {
        attempts.set(statement, (attempts.get(statement) ?? 0) + 1)
      }
      await runAll(session, [...drops, ...creates.map(({ create }) => create)], failures)
      made = creates.filter(({ create }) => !failures.has(create))
    }
  }

  #matches(wanted: Definition | undefined, present: Definition | undefined): boolean {
    return !!wanted && !!present && [wanted.create, this.#reprinted.get(wanted.create)].includes(present.create)
  }
}

/** Tries those that failed again for as long as others succeed, which finds an order that suits their dependencies. */
async function runAll(session: Session, statements: string[], failures: Map<string, string>): Promise<void> {
  for (const statement of statements) {
    const isRoutine = statement.startsWith('CREATE OR REPLACE')
    const failure = await attempt(session, isRoutine ? statement : statement.replace(VARCHAR_LIST, '$1'))
    if (failure) failures.set(statement, failure)
    else failures.delete(statement)
  }
  const failed = statements.filter((statement) => failures.has(statement))
  if (failed.length < statements.length) await runAll(session, failed, failures)
}

function describe(missing: Definition[], extra: Definition[], failures: Map<string, string>): string | undefined {
  const [lost] = [...missing.filter(canBeMade), ...missing]
  if (lost) return `${lost.object} can't be made as it was: ${failures.get(lost.create) ?? 'it has changed or gone'}`
  const [left] = extra
  return left && `a change to ${left.object} can't be undone: ${failures.get(left.drop ?? '') ?? 'it has no undoing'}`
}

function byKey(definitions: Definition[]): Map<string, Definition> {
  return new Map(definitions.map((definition) => [keyOf(definition), definition]))
}

/** The statement that undoes a fact names it without its content, so it is the same for every version of it. */
function keyOf({ drop, create }: Definition): string {
  return drop ?? create
}
