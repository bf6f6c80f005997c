import { blocks, count, marks, outputsBetweenMarks, type Format } from './format.ts'

const SUMMARY = /^\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips\b.*$/gm
/** Rails prints each failure as it happens, with no number. minitest-reporters has one line for it all. */
const FAILURE =
  /^(?: *\d+\) )?(?:Failure|Error):\n(.+#.+?)(?: \[(.+:\d+)\])?:$|^ ?(?:FAIL|ERROR) (\S+#.+) \([\d.]+s\)$/gm
const END = /^(?:bin\/)?rails test |^ *\d+\) Skipped:|^\d+ (?:runs|tests), |^Finished in |^[.FES]+$/m

/** Minitest, and Rails' reporter on top of it. */
export const minitest: Format = {
  name: 'Minitest',
  program: '(?:rake|rails) test\\S*',
  signs: [' assertions, ', 'Run options: ', 'Failure:\n', 'Error:\n', ' --seed '],
  *read(text) {
    yield* marks(text, /^(?:Run options:|Started with run options) .*--seed \d+/gm, 'start')
    yield* marks(text, /^[.FES]*Interrupted\. Exiting\.\.\.$/gm, 'interruption')
    const failures = blocks(text, FAILURE, END)
    const [running] = blocks(text, /^# Running:$/gm, /^Finished in /m)
    const outputs = outputsBetweenMarks(running?.body ?? '', failures.length)
    for (const [index, { at, end, groups, body }] of failures.entries()) {
      const [name, place, reported = ''] = groups
      yield { kind: 'failure', at, end, name: name ?? reported, place, body, output: outputs[index] }
    }
    for (const { index: at, 0: line } of text.matchAll(SUMMARY)) {
      const [failed, skipped] = [count(line, 'failures', 'errors'), count(line, 'skips')]
      const passed = count(line, 'runs', 'tests') - failed - skipped
      yield { kind: 'summary', at, announced: true, counts: { passed, failed, skipped } }
    }
  },
}
