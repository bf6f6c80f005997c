import { above, blocks, count, emptyRuns, isWithin, marks, type Format } from './format.ts'

const SUMMARY = /^ +\d+ pass\n(?: .*\n|snapshots: .*\n)*?Ran \d+ tests? across /gm
const FAILURE = /^(?:\(fail\)|✗) (.+?)(?: \[[\d.]+m?s\])?(\n {2}\^ .+)?$/gm
/** A test's result, or the name of a file. */
const STRUCTURE = /^(?:\((?:pass|fail|skip|todo)\)|[✓✗»]|bun test) |^\S+\.[cm]?[jt]sx?:$|^-{31}$|^ {2}\^ this test/
/** After many tests, Bun names the failures a second time. */
const REPEATS = /^\d+ tests? failed:$/gm
const ERROR_START = /^ *\d+ \| |^(?:error|\w+Error): /m

export const bun: Format = {
  name: 'bun test',
  program: 'bun test',
  signs: ['bun test v', '(fail) ', ' pass\n', ' matched 0 tests'],
  focusesAll: true,
  *read(text) {
    yield* marks(text, /^bun test v\d/gm, 'start')
    const repeats = blocks(text, REPEATS, /^ +\d+ pass$/m)
    for (const { index: at, 1: name = '', 2: timeout = '' } of text.matchAll(FAILURE)) {
      if (isWithin(repeats, at)) continue
      // The error comes above the test's name, and the test's own output above that.
      const printed = above(text, at, STRUCTURE, 30_000)
      const start = Math.max(0, printed.search(ERROR_START))
      const body = printed.slice(start).replace(/^ *\d+ \|.*\n/gm, '') + timeout
      yield { kind: 'failure', at, name, body, output: printed.slice(0, start) }
    }
    for (const { at, groups, body } of blocks(text, /^# (Unhandled error between tests)\n-{31}$/gm, /^-{31}$/m)) {
      yield { kind: 'failure', at, name: groups[0] ?? '', body }
    }
    for (const { index: at, 0: lines } of text.matchAll(SUMMARY)) {
      const [passed, failed, skipped] = [count(lines, 'pass'), count(lines, 'fail'), count(lines, 'skip', 'todo')]
      const errors = failed ? 0 : count(lines, 'errors?')
      yield { kind: 'summary', at, announced: true, counts: { passed, failed, skipped, errors } }
    }
    yield* emptyRuns(text, /^error: (?:regex .* matched 0 tests|0 test files)|^No tests found!/gm)
  },
}
