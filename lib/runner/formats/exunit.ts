import { blocks, count, emptyRuns, marks, type Format } from './format.ts'

const KINDS = ['tests?', 'doctests?', 'propert(?:y|ies)', 'features?']
const SUMMARY = new RegExp(String.raw`^(?:\d+ (?:${KINDS.join('|')}), )+\d+ failures?(?:,? \(?\d+ [a-z]+\)?)*$`, 'gm')
/** How Elixir 1.20 puts it. */
const RESULT = /^Result: (?:(\d+)(?:\/(\d+))? passed|0 tests).*$/gm
const FAILURE = /^ +\d+\) (?:(?:test|doctest|property|feature) (.+ \([A-Z][\w.]*\))|(\S+: failure on setup_all) .*)$/gm
/** A failure is indented. Only the further lines of a logged message are not. */
const FAILURE_END = /^[.*?]|^Finished in |^\d\d:\d\d:\d\d\.\d+ |^ {2}\* test |^\S+ \[\S+\.exs\]$/m
const PROGRESS = /^Running ExUnit with seed|^ {2}\* (?:test|doctest) .+ \[L#\d+\]$|^Finished in .*s async, /gm
/** A frame of a dependency, or of Erlang itself, unlike the project's own, has a path that doesn't open. */
const RUNTIME_FRAME = /^ +\((?:elixir|ex_unit|stdlib|kernel|erts) [\d.]+\) .*\n|^ +stacktrace:\n/gm

export const exunit: Format = {
  name: 'ExUnit',
  program: 'mix test',
  signs: [' failure', ' [L#', 'Running ExUnit', 's async, ', '.exs:', 'There are no tests to run', 'Result: '],
  printsDots: true,
  *read(text) {
    yield* marks(text, PROGRESS, 'progress')
    for (const { at, end, groups, body } of blocks(text, FAILURE, FAILURE_END)) {
      const [trace = '', output] = body.split(/^ +The following output was logged:\n/m)
      const [first = '', place] = /^ +(\S+\.exs:\d+)\n/.exec(trace) ?? []
      const details = trace.slice(first.length).replace(RUNTIME_FRAME, '')
      yield { kind: 'progress', at }
      yield { kind: 'failure', at, end, name: groups[0] ?? groups[1] ?? '', place, body: details, output }
    }
    for (const { index: at, 0: line } of text.matchAll(SUMMARY)) {
      // From Elixir 1.19, excluded tests are in brackets, and no part of the total.
      const inTotal = line.replace(/\(.*/, '')
      const failed = count(line, 'failures?', 'invalid')
      const passed = count(line, ...KINDS) - failed - count(inTotal, 'skipped', 'excluded')
      yield { kind: 'summary', at, counts: { passed, failed, skipped: count(line, 'skipped', 'excluded') } }
    }
    for (const { index: at, 0: line, 1: passed = 0, 2: total = passed } of text.matchAll(RESULT)) {
      const failed = Number(total) - Number(passed) + count(line, 'invalid')
      const counts = { passed: Number(passed), failed, skipped: count(line, 'skipped', 'excluded') }
      yield { kind: 'summary', at, counts }
    }
    yield* emptyRuns(text, /^There are no tests to run$|^0 failures$/gm)
  },
}
