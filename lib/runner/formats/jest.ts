import { blocks, count, emptyRuns, marks, type Block, type Finding, type Format } from './format.ts'

const SUMMARY = /^Test Suites: (.*\d+ total)\nTests: +(.*\d+ total)$/gm
const FILE = /^ ?(PASS|FAIL) +(?:\.\/)?(\S.*?)(?: \([\d.]+ m?s.*\))?$/gm
const PROGRESS = /^ ?(?:PASS|FAIL) +(?:\S+ +)?\S+\.[cm]?[jt]sx?(?: \(.*\))?$|^ {2}console\.\w+$/gm
/** After many files, Jest prints every failure a second time. */
const REPEATS = /^Summary of all failing tests$[^]*?(?=^Test Suites: |$(?![^]))/gm
/** General advice on files that don't parse, a cause that repeats the message, and the enclosing suites' frames. */
const BOILERPLATE =
  /^ {4}Jest failed to parse a file\.[^]*?^ {4}Details:\n|^ {4}Cause:\n(?: +thrown: (?:(?! +at ).*\n)+|(?= +(?:at |(?:> )?\d+ \|)))|^ +at (?:Object\.)?describe \(.*\n/gm
/** Lines above a failure that are taken for its test, where the quoted source doesn't show its start. */
const TEST_LENGTH = 25

export const jest: Format = {
  name: 'Jest',
  program: 'jest',
  signs: ['Test Suites: ', '  ● ', 'PASS ', 'FAIL ', '  console.', 'No tests found'],
  *read(text) {
    const once = text.replace(REPEATS, (repeat) => '\n'.repeat(repeat.length))
    yield* marks(text, /^ {2}● {2}process\.exit called with /gm, 'progress')
    yield* marks(once, PROGRESS, 'possible-progress')
    let from = 0
    for (const file of blocks(once, FILE, /^Test Suites: |^-+\|-+\||^Snapshot Summary|^ {2}console\.\w+$/m)) {
      // What a file logged comes in its report, or above it when Jest runs one file or is verbose.
      if (file.groups[0] === 'FAIL') yield* failuresOf(file, once.slice(from, file.at))
      from = file.end
    }
    for (const { index: at, 1: files = '', 2: tests = '' } of text.matchAll(SUMMARY)) {
      const failed = count(tests, 'failed')
      const errors = failed ? 0 : count(files, 'failed')
      const counts = { passed: count(tests, 'passed'), failed, skipped: count(tests, 'skipped', 'todo'), errors }
      yield { kind: 'summary', at, counts }
    }
    yield* emptyRuns(text, /^No tests found(?:, exiting with code| related to files changed)/gm)
  },
}

/** Jest tells only which line logged, so a message goes to the failure just below that line. */
function* failuresOf({ at, groups: [, file = ''], body }: Block, earlier: string): Generator<Finding> {
  const sections = blocks(body, /^ {2}● (.+)$/gm, /^ › \d+ snapshot/m)
  const lineIn = (text: string): number => parseInt(text.split(`${file.split(' ').at(-1)}:`)[1] ?? '0')
  const logged = sections.find(({ groups }) => groups[0] === 'Console')?.body ?? earlier
  let messages = blocks(logged, /^ {2,4}console\.\w+$/gm, /^\S/m).slice(-200)
  for (const { groups, body: details } of sections) {
    const [name = ''] = groups
    if (name === 'Console') continue
    const last = lineIn(details) || Infinity
    const openings = Array.from(details.matchAll(/(\d+) \|\s*(?:it|test)\b/g), ([, line]) => Number(line))
    const first = openings.findLast((line) => line <= last) ?? last - TEST_LENGTH
    const own = messages.filter((message) => lineIn(message.body) >= first && lineIn(message.body) <= last)
    messages = messages.filter((message) => !own.includes(message))
    const output = own.map((message) => message.body.replace(/^ +(?:at .*|(?:> )?\d* *\|.*)\n/gm, '')).join('')
    yield { kind: 'failure', at, name, place: file, body: details.replace(BOILERPLATE, ''), output }
  }
}
