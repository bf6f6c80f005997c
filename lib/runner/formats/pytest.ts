import { blocks, count, isWithin, marks, upTo, type Format } from './format.ts'

const SUMMARY =
  /^(=+ )?((?:\d+ [a-z]+(?: [a-z]+)?(?:, )?)+|no tests ran) in [\d.]+ ?s(?:econds)?(?: \([\d:]+\))?(?: =+)?$/gm
const OUTCOMES = ['passed', 'failed', ' skipped', ' error', ' deselected', ' warning', 'no tests ran']
/** pytest's own rules are at least 40 wide, unlike most that tests print. */
const SECTION = /^(?=.{40})=+ .+ =+$|^!{3,} /m
const LISTED_FAILURE = /^(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - (.*))?$/gm
const CAPTURED = /^-+ Captured .+ -+\n/gm
/** A failing line whose place, which comes after it, is outside the project. */
const LIBRARY_LINE = /^> .*\n(?=(?:E .*\n)*(?:\/|\.\.\/|\S*-packages\/))/gm

export const pytest: Format = {
  name: 'pytest',
  program: 'pytest',
  signs: [' test session starts ', ' short test summary ', '___', '%]\n', 'KeyboardInterrupt', '.Exit: ', ...OUTCOMES],
  *read(text) {
    yield* marks(text, /^=+ test session starts =+$/gm, 'start')
    // With -qq there is neither a banner nor a summary.
    yield* marks(text, /^[.FEsxX]+ +\[ *\d+%\]$/gm, 'possible-progress')
    yield* marks(text, /^(?:\S+ )?[.sxX]*[FE][.FEsxX]* +\[ *\d+%\]$/gm, 'trouble')
    yield* marks(text, /^!+ (?:KeyboardInterrupt|(?:Interrupted|_pytest\.outcomes\.Exit): .*) !+$/gm, 'interruption')

    const passes = blocks(text, /^=+ (?:PASSES|XFAILURES|XPASSES) =+$/gm, SECTION)
    const details = blocks(text, /^_+ (?!_ )(.*[^_ ].*) _+$/gm, SECTION).filter((block) => !isWithin(passes, block.at))
    for (const { at, end, groups, body } of details) {
      const trace = upTo(body, CAPTURED)
      const output = body.slice(trace.length).replace(CAPTURED, '')
      yield { kind: 'failure', at, end, name: groups[0] ?? '', body: essentials(trace), output }
    }
    // With --tb=no or --tb=line, the short summary is all there is.
    for (const { index: at, 1: name = '', 2: body = '' } of details.length > 0 ? [] : text.matchAll(LISTED_FAILURE)) {
      yield { kind: 'failure', at, name, body }
    }

    for (const { index: at, 1: where = '' } of text.matchAll(/^(\S+:\d+): KeyboardInterrupt$/gm)) {
      yield { kind: 'hang', at, where }
    }
    // With -qq, the list of failures is the last word.
    for (const { at, end, body } of blocks(text, /^=+ short test summary info =+$/gm, /^(?![A-Z]{4,} |[ !]|E )./m)) {
      const listed = (outcome: string): number => body.split('\n').filter((line) => line.startsWith(outcome)).length
      const counts = { failed: listed('FAILED '), errors: listed('ERROR ') }
      const isSummed = text.slice(end, end + 8000).search(SUMMARY) >= 0
      if (!isSummed && counts.failed + counts.errors > 0) yield { kind: 'summary', at: Math.max(at, end - 1), counts }
    }
    for (const { index: at, 1: ruled, 2: line = '' } of text.matchAll(SUMMARY)) {
      if (!OUTCOMES.some((outcome) => line.includes(outcome))) continue
      const [passed, failed] = [count(line, 'passed', 'xpassed'), count(line, 'failed', 'subtests failed')]
      const counts = { passed, failed, skipped: count(line, 'skipped', 'xfailed'), errors: count(line, 'errors?') }
      yield { kind: 'summary', at, announced: Boolean(ruled), counts }
    }
  },
}

/** Of a long traceback, which quotes whole functions: the failing lines, the errors and the places. */
function essentials(trace: string): string {
  const [margin] = /^E +/m.exec(trace) ?? []
  if (!margin) return trace
  return trace
    .replace(/^(?![E>] |\S+:\d+:(?: |$)).*\n/gm, '')
    .replace(LIBRARY_LINE, '')
    .replace(new RegExp(`^E {1,${margin.length - 1}}`, 'gm'), '')
    .replace(/^> +/gm, '> ')
}
