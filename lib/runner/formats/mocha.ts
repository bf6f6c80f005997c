import { above, blocks, emptyRuns, type Finding, type Format } from './format.ts'

const SUMMARY = /^ {2}(\d+) passing \(\d+\w+\)(?:\n {2}(\d+) pending)?(?:\n {2}(\d+) failing)?$/gm
/** The title has a line for each suite around the test, and ends in a colon. A name may have several lines. */
const FAILURE = /^ {2}(\d+)\) ((?:.*\n(?! {2}\d+\) )){0,12}?.*):$/gm
/** RSpec numbers its pending examples in the same way. */
const RESULT = /^(?<!^Pending: .*\n)(?: {2})+(?:[✔✓] (?! )|(1\) ))|^ {2}([.․][.․,!]*)$/gm
/** The first line after a stack that is no part of it. */
const AFTER_STACK = /(?<=^ +at .*\n)(?! +at | +Caused by)/m

/** Mocha lists the failures after the summary. */
export const mocha: Format = {
  name: 'Mocha',
  program: 'mocha',
  signs: [' passing (', '  1) ', '  ✔ ', '  ✓ ', '\n  .', '\n  ․', 'Exception during run:', 'No test files found'],
  focusesAll: true,
  *read(text, gaps) {
    yield* progressIn(text, gaps)
    let from = 0
    for (const { at, groups, body } of blocks(text, SUMMARY, /^> \S+@/m)) {
      const [passed = 0, skipped = 0, failed = 0] = groups.map((number) => Number(number ?? 0))
      const outputs = outputsIn(text.slice(from, at))
      from = at
      const listed = body.startsWith('  1) ') ? blocks(body, FAILURE, AFTER_STACK).slice(0, failed) : []
      for (const failure of listed) {
        const [number = '', title = ''] = failure.groups
        const name = title.replace(/\n {5,}/g, ' > ').replace(/\s*\n\s*/g, ' ')
        yield { kind: 'failure', at, name, body: failure.body, output: outputs.get(number) }
      }
      yield { kind: 'summary', at, counts: { passed, failed, skipped } }
    }
    for (const { at, groups, body } of blocks(text, /^ Exception during run: (.*)$/gm, AFTER_STACK)) {
      yield { kind: 'failure', at, name: 'Exception during run', body: `${groups[0]}\n${body}` }
      yield { kind: 'summary', at, broken: true }
    }
    yield* emptyRuns(text, /^Error: No test files found/gm)
  },
}

/** Mocha has no banner. It opens with two blank lines, and then lists each test as it ends. */
function* progressIn(text: string, gaps: number[]): Generator<Finding> {
  const afterSummaries = new Set(Array.from(text.matchAll(SUMMARY), ({ index, 0: lines }) => index + lines.length + 1))
  let start: number | undefined
  let behind = 0
  for (const { index: at, 1: failed, 2: dots } of text.matchAll(RESULT)) {
    while ((gaps[behind] ?? Infinity) <= at) behind++
    const gap = gaps[behind - 1]
    // The failures that are listed after a summary are numbered too.
    if (gap === undefined || (dots && gap !== at) || (failed && afterSummaries.has(at))) continue
    if (gap !== start) yield { kind: 'possible-progress', at: (start = gap) }
    yield { kind: failed ? 'trouble' : 'possible-progress', at }
  }
}

/** What each failure printed, by its number: the unindented lines above it in the running list. */
function outputsIn(list: string): Map<string | undefined, string> {
  const numbers = [...list.matchAll(/^ +(\d+)\) /gm)]
  return new Map(numbers.map(({ index, 1: number }) => [number, above(list, index, /^ {2}|^> /)]))
}
