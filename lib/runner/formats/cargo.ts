import { blocks, count, marks, type Finding, type Format, type Report } from './format.ts'

const SUMMARY = /^test result: (ok|FAILED)\. (\d+ passed; \d+ failed; .*)$/gm
const PANIC = /^thread '(.*)' (?:\(\d+\) )?panicked at(?: (\S+:\d+):\d+:$)?/m
const BACKTRACE = /^note: (?:run with `RUST_BACKTRACE|Some details are omitted).*\n|^stack backtrace:\n|^ +\d+: .*\n/gm
const OWN_LINE = /^test result: |^ +(?:Running .*\/deps\/|Doc-tests )/m
const RUNNING = /^ +Running (.+) \(.+\)$|^test (.+?) (?:has been running for over.*|\.\.\. )$/gm

/** cargo test prints a summary for each binary. */
export const cargo: Format = {
  name: 'cargo test',
  program: 'cargo test',
  signs: ['test result: ', 'running ', ' stdout ----', 'could not compile', 'FAILED\n', ' Running ', ' Doc-tests '],
  *read(text) {
    // Any script may say that it is running tests.
    if (OWN_LINE.test(text)) yield* marks(text, /^running \d+ tests?$/gm, 'start')
    else yield* marks(text, /^running \d+ tests?$|^test \S+ \.\.\. /gm, 'possible-progress')
    // A binary with its own test harness may print no summary.
    yield* marks(text, /^ +(?:Running .+ \(\S*\/deps\/\S+\)|Doc-tests \S+)$/gm, 'possible-progress')
    yield* marks(text, /^(?:test .+ \.\.\. )?FAILED$/gm, 'trouble')
    yield* failuresIn(text)
    const lastSummary = text.lastIndexOf('\ntest result: ')
    for (const { index: at, 1: binary = '', 2: test } of text.matchAll(RUNNING)) {
      if (at > lastSummary) yield { kind: 'hang', at, where: test ?? binary }
    }
    for (const { index: at, 1: result, 2: line = '' } of text.matchAll(SUMMARY)) {
      const passed = count(line, 'passed', 'measured')
      const counts = { passed, failed: count(line, 'failed'), skipped: count(line, 'ignored') }
      yield { kind: 'summary', at, announced: true, counts, broken: result === 'FAILED' }
    }
    yield* compileErrorsIn(text)
  },
}

function* failuresIn(text: string): Generator<Finding> {
  const lists = text.matchAll(/^failures:\n((?: {4}.+\n)+)/gm)
  const untold = new Set([...lists].flatMap(([, names = '']) => names.split('\n').map((name) => name.trim())))
  const captured = blocks(text, /^---- (.+) stdout ----$/gm, /^failures:\n {4}\S|^successes:$/m)
  // With --nocapture, a panic may lie anywhere, and other output follows the test's name if they ran one at a time.
  const inline = blocks(text, /^test (.+?) \.\.\.(?= (?!FAILED$|ok$))/gm, /^FAILED$|^ok$|^test |^failures:$/m)
  const panics = blocks(text, new RegExp(PANIC, 'gm'), /^test |^FAILED$|^failures:$/m)
  for (const source of [captured, panics, inline]) {
    const own = source.filter(({ groups }) => untold.has(groups[0] ?? ''))
    for (const { at, end, groups, body } of own) {
      const [name = '', place] = groups
      yield { kind: 'failure', at, end, name, ...panicIn(body), ...(place && { place }) }
      untold.delete(name)
    }
  }
}

/** Splits what a test printed at its panic. */
export function panicIn(printed: string): Omit<Report, 'name'> {
  const panic = PANIC.exec(printed)
  const place = panic?.[2] ?? /as expected at (\S+:\d+)/.exec(printed)?.[1]
  const body = printed.slice(panic ? panic.index + panic[0].length : 0).replace(BACKTRACE, '')
  return { place, body, output: printed.slice(0, panic?.index ?? 0) }
}

function* compileErrorsIn(text: string): Generator<Finding> {
  const stopped = text.search(/^error: could not compile /m)
  if (stopped < 0) return
  const errors = blocks(text.slice(0, stopped), /^(error(?:\[\w+\])?: .+)$/gm, /^(?:warning|For more|Some errors)/m)
  for (const { at, groups, body } of errors) {
    const place = /--> (\S+?:\d+)/.exec(body)?.[1]
    yield { kind: 'failure', at, name: groups[0] ?? '', place, body: body.replace(/^ *(?:--> .*|\|)\n/gm, '') }
  }
  yield { kind: 'summary', at: stopped, broken: true }
}
