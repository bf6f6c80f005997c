import { panicIn } from './cargo.ts'
import { blocks, count, isWithin, marks, type Format } from './format.ts'

const SUMMARY = /^ +Summary \[ *[\d.]+s\] (\d+)(?:\/(\d+))? tests? run: (.+)$/gm
const RESULT = /^ +(?:TRY \d+ )?([A-Z][A-Z+ -]*?)(?: \d+\/\d+)? \[[ >]*[\d.]+s\] (?:\([ \d/─]+\) )?(\S+ .+)$/gm
const FAILED = /FAIL|^SIG|^SEGV|ABO?RT|TIMEOUT|^TMT/
/** Headings, and what the test's own binary says of its one test. */
const FRAMING =
  /^ *(?:[-─]+ )?(?:std|STD)\w+:? .*[-─]$\n?|^ *output ─+\n|^ *(?:running 1 test|test \S+ \.\.\. FAILED|failures:(?:\n +\S+(?=\n *test result: ))?|test result: .*)\n/gm

export const nextest: Format = {
  name: 'nextest',
  program: 'cargo nextest',
  signs: [' across ', 'Summary [', 'FAIL ['],
  runsOthers: true,
  *read(text) {
    yield* marks(text, /^ +Starting \d+ tests? across \d+ binar/gm, 'start')
    const summaries = blocks(text, SUMMARY, /^ +Starting \d+ /m)
    const results = blocks(text, RESULT, /^─{5}|^-{12}$|^ +Cancell?ing |^ +Summary \[|^(?:error|warning): /m)
    // The list after the summary repeats the failures. Of a test that was retried, the last try counts.
    const running = results.filter(({ at }) => !isWithin(summaries, at))
    for (const { at, end, groups, body } of new Map(running.map((result) => [result.groups[1], result])).values()) {
      const [outcome = '', name = ''] = groups
      if (!FAILED.test(outcome)) continue
      const report = panicIn(body.replace(FRAMING, '').replace(/^ {4}/gm, ''))
      if (outcome !== 'FAIL') report.body = `${outcome}\n${report.body}`
      yield { kind: 'failure', at, end, name, ...report }
    }
    for (const { at, groups } of summaries) {
      const [, planned, line = ''] = groups
      const flaky = count(line, 'flaky')
      const failed = count(line, 'failed', 'exec failed', 'timed out')
      const counts = { passed: count(line, 'passed') - flaky, failed, skipped: count(line, 'skipped'), flaky }
      yield { kind: 'summary', at, announced: true, counts, broken: planned !== undefined }
    }
  },
}
