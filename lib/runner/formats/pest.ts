import { blocks, count, emptyRuns, marks, type Format } from './format.ts'

const SUMMARY = /^ {2}Tests: +(\d+ [a-z]+(?:, \d+ [a-z]+)*)(?: \(\d+ assertions?\))? *$/gm
/** An exception's class stands at the end of the line. Pest 1 has a bullet. */
const FAILURE = /^ +(?:FAILED {2}|• (?=\S+ > ))(\S+(?: \S+)*)(?: {2,}(\w+))? *$/gm
const SOURCE = /^ *(?:➜ +)?\d+▕.*\n|^ +\+\d+ vendor frames *\n/gm

/** Pest, and Laravel's `artisan test`, which prints the same. */
export const pest: Format = {
  name: 'Pest',
  program: 'pest|artisan test',
  signs: [
    '  Tests:  ',
    '   PASS  ',
    '   FAIL  ',
    '   WARN  ',
    ' FAILED  ',
    '⨯',
    'INFO  No tests found',
    '  No tests executed!',
  ],
  focusesAll: true,
  *read(text) {
    yield* marks(text, /^ {3}(?:PASS|FAIL|WARN) {2}\w+\\\S+ *$|^ {2}[.s!]*⨯[.s!⨯]*$/gm, 'progress')
    for (const { at, end, groups, body } of blocks(text, FAILURE, /^ {2}(?:─{10}|Tests: )/m)) {
      const [name = '', exception] = groups
      const trace = body.replace(SOURCE, '').replace(/^ {2}\d+ +(\S+:\d+)(?:\n {6}\S+\(.*\))?$/gm, '  at $1')
      yield { kind: 'failure', at, end, name, body: exception ? `  ${exception}\n${trace}` : trace }
    }
    for (const { index: at, 1: line = '' } of text.matchAll(SUMMARY)) {
      const passed = count(line, 'passed', 'risky', 'warnings?', 'deprecated', 'notices?')
      const skipped = count(line, 'skipped', 'incompleted?', 'todos?', 'pending')
      yield { kind: 'summary', at, counts: { passed, failed: count(line, 'failed'), skipped } }
    }
    yield* emptyRuns(text, /^ +INFO {2}No tests found|^ {2}No tests executed!/gm)
  },
}
