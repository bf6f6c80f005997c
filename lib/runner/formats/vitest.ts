import { blocks, count, emptyRuns, marks, type Format } from './format.ts'

const SUMMARY = /^ Test Files {2}(.+)\n {6}Tests {2}(.+)\n((?:(?:Type Errors| {5}Errors| {6}Leaks) {2}.+\n)*)/gm
/** Tests that failed with one error share it, under several headings. */
const FAILURE =
  /^((?: FAIL {2}.+\n)* FAIL {2}(?!Tests failed\.).+)$|^⎯+ (Unhandled Rejection|Uncaught Exception|\w+ Error) ⎯+$/gm
const OUTPUT_END = /^ [✓❯×↓] |^[·x*-]*·[·x*-]*$|^⎯|^ Test Files {2}/m
const BOILERPLATE = /^This error originated in .*\n|^The latest test that might've caused[^]*/gm

export const vitest: Format = {
  name: 'Vitest',
  program: 'vitest',
  signs: [' RUN  v', ' Test Files  ', ' FAIL  ', ' BENCH  ', 'stdout | ', 'stderr | ', 'No test files found,', '⎯⎯'],
  *read(text) {
    yield* marks(text, /^ (?:RUN|DEV) {2}v\d+\.\d+|^ RERUN {2}/gm, 'start')
    const printed = blocks(text, /^[·x*-]*std(?:out|err) \| (.+)$/gm, OUTPUT_END)
    for (const { at, end, groups, body } of printed) yield { kind: 'output', at, end, name: groups[0] ?? '', body }

    for (const { at, end, groups, body } of blocks(text, FAILURE, /^⎯|^ Test Files {2}/m)) {
      for (const heading of (groups[0] ?? groups[1] ?? '').split('\n')) {
        const name = heading.replace(/^ FAIL +(?:\|\S+\| |\S+ {2})?| \[ .+ \]$/g, '')
        yield { kind: 'failure', at, end, name, body: body.replace(BOILERPLATE, '') }
      }
    }

    for (const { index: at, 1: files = '', 2: tests = '', 3: more = '' } of text.matchAll(SUMMARY)) {
      const failed = count(tests, 'failed')
      const errors = count(more, 'errors?') + (failed ? 0 : count(files, 'failed'))
      const passed = count(tests, 'passed', 'expected fail')
      const counts = { passed, failed, skipped: count(tests, 'skipped', 'todo'), errors }
      yield { kind: 'summary', at, announced: true, counts }
    }
    // A benchmark that throws is only given a speed of NaN.
    for (const { at, body } of blocks(text, /^ BENCH {2}Summary$/gm, /^\S/m)) {
      yield { kind: 'summary', at, broken: body.includes(' NaNx ') }
    }
    yield* emptyRuns(text, /^No test files found, exiting with code/gm)
  },
}
