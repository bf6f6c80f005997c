import type { Counts } from '../verdict.ts'

/** One test runner's way of reporting. */
export interface Format {
  /** What a sentence calls it. */
  name: string
  /** A pattern for the words that start it in a shell command. */
  program?: string
  /** Text without any of these is not read, which keeps large logs cheap. */
  signs: string[]
  /** It prints nothing before its line of dots, which is therefore where its run begins. */
  printsDots?: boolean
  /** What its tests print is buffered, and comes after its summary. */
  printsLate?: boolean
  /** Each of its tests is a program, which may be another runner. */
  runsOthers?: boolean
  /** Focusing one of its tests, as with `it.only`, switches off those of every other file. */
  focusesAll?: boolean
  /** The option that makes it ignore its cache of results. */
  afresh?: string
  /** Globs for the JUnit XML that it writes unasked. */
  reports?: string[]
  /**
   * Reads a stretch of the log that has whole lines only, none of them blank, and no colour.
   * `gaps` are the offsets at which two or more blank lines were.
   */
  read(text: string, gaps: number[]): Iterable<Finding>
}

/** A failure as the runner printed it. */
export interface Report {
  name: string
  /** Where the test is, for when the body's stack doesn't say. */
  place?: string
  body: string
  output?: string
}

/** Something that a runner says, `at` an offset in the text. */
export type Finding = { at: number } & (
  | { kind: 'start' }
  /** A run is under way, whether or not it said when it began. */
  | { kind: 'progress' }
  /** The same, from a line that another program might print too. */
  | { kind: 'possible-progress' }
  /** The run is whole once it has tallied this many tests. */
  | { kind: 'plan'; tests: number }
  /** A result came from the runner's cache. */
  | { kind: 'replay' }
  /** `announced`: a summary of this shape always follows a `start`. `broken`: red, whatever the counts. */
  | { kind: 'summary'; counts?: Partial<Counts>; announced?: boolean; broken?: boolean }
  /** Counts for the next summary, from a runner that only lists its tests. */
  | { kind: 'tally'; counts: Tally }
  /** `fatal`: makes the next summary red, even if that doesn't count it. */
  | ({ kind: 'failure'; end?: number; fatal?: boolean } & Report)
  /** A test failed. The details come later, or never. */
  | { kind: 'trouble' }
  /** The run was cut short, though its summary may look green. */
  | { kind: 'interruption' }
  /** What the test called `name` printed. */
  | { kind: 'output'; end?: number; name: string; body: string }
  /** What was running when the output stopped. */
  | { kind: 'hang'; where: string }
)

export type Tally = Partial<Record<'passed' | 'failed' | 'skipped', number>>

type Mark = 'start' | 'progress' | 'possible-progress' | 'replay' | 'trouble' | 'interruption'

export const NO_TESTS: Tally = { passed: 0, failed: 0, skipped: 0 }

export interface Block {
  at: number
  end: number
  /** The groups of the heading's pattern. */
  groups: (string | undefined)[]
  body: string
}

/** Each line that matches `heading` (flags `gm`), with the lines after it, up to the next heading or to `stop`. */
export function blocks(text: string, heading: RegExp, stop: RegExp): Block[] {
  return [...text.matchAll(heading)].map((match, index, all) => {
    const from = match.index + match[0].length + 1
    const body = upTo(text.slice(from, all[index + 1]?.index), stop)
    return { at: match.index, end: from + body.length, groups: match.slice(1), body }
  })
}

/** Whether an offset lies in one of these blocks, which are in order. */
export function isWithin(all: Block[], at: number): boolean {
  let [low, high] = [0, all.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if ((all[middle]?.at ?? at) < at) low = middle + 1
    else high = middle
  }
  return at < (all[low - 1]?.end ?? 0)
}

export function upTo(text: string, stop: RegExp): string {
  const end = text.search(stop)
  return end < 0 ? text : text.slice(0, end)
}

/** A finding of this kind at each match. */
export function marks(text: string, pattern: RegExp, kind: Mark): Finding[] {
  return Array.from(text.matchAll(pattern), ({ index }) => ({ kind, at: index }))
}

/** A summary of no tests at each match. */
export function emptyRuns(text: string, pattern: RegExp): Finding[] {
  return Array.from(text.matchAll(pattern), ({ index }) => ({ kind: 'summary', at: index, counts: NO_TESTS }))
}

/** The lines just above `at`, back to one that matches `boundary`. */
export function above(text: string, at: number, boundary: RegExp, reach: number = 4000): string {
  const lines: string[] = []
  for (let end = text.lastIndexOf('\n', at - 1); end > 0;) {
    const start = text.lastIndexOf('\n', end - 1) + 1
    const line = text.slice(start, end)
    if (start < at - reach || boundary.test(line)) break
    lines.push(line)
    end = start - 1
  }
  return lines.toReversed().join('\n')
}

/**
 * What each failing test printed between the marks of a progress line (`..F.`), in order. Output can look like marks,
 * so there is no answer unless they come to `failures`.
 */
export function outputsBetweenMarks(progress: string, failures: number, failing: string = 'FE'): string[] {
  const outputs: string[] = []
  let printed = ''
  for (const [, marks = '', rest] of progress.matchAll(/^((?:[.*]|[FES](?![A-DG-RT-Z]))*)(.*)\n/gm)) {
    for (const mark of marks) {
      if (failing.includes(mark)) outputs.push(printed)
      printed = ''
    }
    printed += `${rest}\n`
  }
  return outputs.length === failures ? outputs : []
}

/** The sum of the numbers before these words, as in `2 failed, 3 passed`. */
export function count(text: string, ...words: string[]): number {
  const found = text.matchAll(new RegExp(`(\\d+) (?:${words.join('|')})\\b`, 'g'))
  return [...found].reduce((sum, [, number]) => sum + Number(number), 0)
}

/** The sum of the numbers after these words, as in `Failures: 2, Errors: 1`. */
export function stated(text: string, ...words: string[]): number {
  const found = text.matchAll(new RegExp(`(?:^|, |- |: |^ +|\\] )(?:${words.join('|')}): +(\\d+)`, 'gim'))
  return [...found].reduce((sum, [, number]) => sum + Number(number), 0)
}
