import { above, blocks, emptyRuns, marks, stated, type Format } from './format.ts'

const LEVEL = String.raw`(?:\[(?:INFO|WARNING|ERROR)\] )?`
const COUNTS = String.raw`Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?`
const SUMMARY = new RegExp(`^${LEVEL}${COUNTS}$`, 'gm')
const PROGRESS = new RegExp(String.raw`^${LEVEL}(?: T E S T S$|Tests run: \d+, .*, Time elapsed: )`, 'gm')
const FAILURE = /^(?:\[ERROR\] )?(?!Tests run: |\[)(\S.*?) {1,2}(?:-- )?Time elapsed: .* <<< (?:FAILURE|ERROR)!$/gm
const LISTED_FAILURE = /^\[ERROR\] {3}(\w[\w$.]*\.\S+?)(?::\d+\S*)? (.*)$/gm

/** Maven's Surefire and Failsafe, which print a summary for each module. */
export const maven: Format = {
  name: 'Maven',
  program: 'mvnw?',
  reports: ['**/target/{surefire,failsafe}-reports/TEST-*.xml'],
  signs: [' T E S T S', 'Tests run: ', '[INFO] Tests are skipped', '[INFO] No tests to run', '[INFO] BUILD FAILURE'],
  *read(text) {
    yield* marks(text, PROGRESS, 'progress')
    const details = blocks(text, FAILURE, /^\[(?:INFO|WARNING|ERROR)\]|^Running \S+$|^Results ?:/m)
    for (const [index, { at, end, groups, body }] of details.entries()) {
      // What a class printed comes above its line of counts, and goes with its first failure.
      const isFirst = details[index - 1]?.end !== at
      const printed = above(text, text.lastIndexOf('\n', at - 2) + 1, /^\[(?:INFO|WARNING|ERROR)\]|^Running \S+$/)
      const name = (groups[0] ?? '').replace(/^(\w+)\((\S+\.\w+)\)$/, '$2.$1')
      yield { kind: 'failure', at, end, name, body, output: isFirst ? printed : '' }
    }
    for (const { index: at, 1: name = '', 2: body = '' } of details.length > 0 ? [] : text.matchAll(LISTED_FAILURE)) {
      yield { kind: 'failure', at, name, body }
    }
    for (const { index: at, 0: line } of text.matchAll(SUMMARY)) {
      const failed = stated(line, 'Failures', 'Errors')
      const [skipped, flaky] = [stated(line, 'Skipped'), stated(line, 'Flakes')]
      const passed = stated(line, 'Tests run') - failed - skipped - flaky
      yield { kind: 'summary', at, counts: { passed, failed, skipped, flaky } }
    }
    yield* emptyRuns(text, /^\[INFO\] (?:Tests are skipped|No tests to run)\.$/gm)
    for (const { index: at } of text.matchAll(/^\[INFO\] BUILD FAILURE$/gm)) yield { kind: 'summary', at, broken: true }
  },
}
