import { blocks, emptyRuns, marks, stated, type Format } from './format.ts'

/** VSTest's two verbosities, the terminal logger, and Microsoft.Testing.Platform. */
const SUMMARY =
  /^(?:Passed|Failed|Skipped)! +- Failed: .*|^(?:Test Run \w+\.\n)?Total tests: \d+(?:\n +[A-Z][a-z]+: \d+$)*|^Test summary: total: .*|^Test run summary: .*(?:\n {2}.+)+/gm
const FAILURE = /^ {2}Failed (.+) \[[^\]]+\]$|^failed (.+) \(\d[\dms ]*\)$/gm
const FAILURE_END =
  /^ {2}(?:Passed|Skipped) |^(?:passed|skipped) |^(?:Passed|Failed)! |^Test [Rr]un |^\[xUnit\.net |^Results File: |^\S+\.dll \(/m
const HEADINGS = /^ {2}(?:Error Message:|Stack Trace:|from \S+\.dll.*)\n/gm
const NONE = /^No test (?:is available in|matches the given testcase filter) /gm

export const dotnet: Format = {
  name: 'dotnet test',
  program: 'dotnet test',
  signs: ['Test run ', 'Test Run ', 'Test summary: ', '!  - Failed: ', '! - Failed: ', '  Failed ', 'No test '],
  *read(text) {
    yield* marks(text, /^Test run for .+\.dll ?\(/gm, 'start')
    yield* marks(text, /^Running tests from .+\.dll \(/gm, 'progress')
    yield* marks(text, /^Test Run (?:Aborted|Canceled)\b/gm, 'interruption')
    for (const { at, end, groups, body } of blocks(text, FAILURE, FAILURE_END)) {
      const [trace = '', ...printed] = body.split(/^ {2}Standard (?:[Oo]utput|[Ee]rror)(?: Messages:)?\n/m)
      // Only a message's first line is indented.
      const details = trace.replace(HEADINGS, '').replace(/^ {3}/, '')
      yield { kind: 'failure', at, end, name: groups[0] ?? groups[1] ?? '', body: details, output: printed.join('') }
    }
    for (const { index: at, 0: lines } of text.matchAll(SUMMARY)) {
      const passed = stated(lines, 'Passed', 'succeeded')
      const counts = { passed, failed: stated(lines, 'Failed'), skipped: stated(lines, 'Skipped') }
      yield { kind: 'summary', at, counts, broken: /^(?:Failed!|Test Run Failed|Test run summary: Failed)/.test(lines) }
    }
    yield* emptyRuns(text, NONE)
  },
}
