import { above, blocks, count, emptyRuns, marks, upTo, type Format } from './format.ts'

const OUTCOME = String.raw` {2}\d+ (?:failed|interrupted|flaky|skipped|did not run|passed \(.+\)|errors? (?:was|were) not a part.*)\n`
const SUMMARY = new RegExp(String.raw`^${OUTCOME}(?:${OUTCOME}| {4}\S.* › .*\n)*`, 'gm')
const TITLE = String.raw`((?:\[.+?\] › )?\S+:\d+:\d+ › .+?)`
const FAILURE = new RegExp(String.raw`^ {2}\d+\) ${TITLE}(?: ─+)? ?$`, 'gm')
const LISTED_FAILURE = new RegExp(String.raw`^ {2}[✘x] +\d+ ${TITLE} \([\d.]+\w+\)$`, 'gm')
const LOAD_ERROR = /^(\w*Error: .+\n(?:(?!\w*Error: ).+\n){0,12}?) {3}at (\S+\.[cm]?[jt]sx?:\d+)$/gm
/** Of an attachment, only its path is kept. */
const ATTACHMENT = /^ +(?:attachment #\d+: .*|─+|Usage:|npx playwright show-trace .*)\n/gm

export const playwright: Format = {
  name: 'Playwright',
  program: 'playwright test',
  signs: [' using ', ' › ', ' passed (', ' skipped\n', '\n   at ', 'Error: No tests found'],
  focusesAll: true,
  *read(text) {
    const starts = marks(text, /^Running [1-9]\d* tests? using \d+ workers?/gm, 'start')
    yield* starts
    for (const { index: at, 1: name = '' } of text.matchAll(LISTED_FAILURE)) {
      yield { kind: 'output', at, name, body: above(text, at, /^ {2}[✓✘x-] |^ {2}ok |^Running \d+ test/) }
    }

    // A bare `3 skipped` could be anyone's.
    const isOwn = (lines: string): boolean => / passed | › /.test(lines) || /^ {2}- +\d+ .* › /m.test(text)
    const summaries = [...text.matchAll(SUMMARY)].filter(([lines]) => starts.length > 0 || isOwn(lines))
    const listed = (outcome: string): string[] =>
      summaries
        .flatMap(([lines]) => blocks(lines, new RegExp(`^ {2}\\d+ ${outcome}$`, 'gm'), /^ {2}\d/m))
        .flatMap(({ body }) => body.split('\n').flatMap((line) => line.replace(/─+$/, '').trim() || []))
    const flaky = listed('flaky')
    for (const { at, end, groups, body } of blocks(text, FAILURE, /^ {0,2}\S/m)) {
      const [name = ''] = groups
      // The title of a failure also names the step that failed.
      if (flaky.some((title) => `${name} › `.startsWith(`${title} › `))) continue
      const place = /\S+:\d+:\d+/.exec(name)?.[0]
      yield { kind: 'failure', at, end, name, place, body: upTo(body, /^ {4}Retry #1 /m).replace(ATTACHMENT, '') }
    }

    for (const { index: at, 0: all } of summaries) {
      const lines = all.replace(/^ {4}.*\n/gm, '')
      const [passed, failed, flaky] = [count(lines, 'passed'), count(lines, 'failed'), count(lines, 'flaky')]
      const [skipped, errors] = [count(lines, 'skipped', 'did not run'), count(lines, 'errors?')]
      const counts = { passed, failed, skipped, flaky, errors }
      const broken = count(lines, 'interrupted') > 0
      if (broken) yield { kind: 'hang', at, where: listed('interrupted').join(', ') }
      yield { kind: 'summary', at, announced: true, counts, broken }
    }
    for (const { index: at, 1: body = '', 2: place } of text.matchAll(LOAD_ERROR)) {
      yield { kind: 'failure', at, name: 'A test file failed to load', place, body }
      yield { kind: 'summary', at, broken: true }
    }
    yield* emptyRuns(text, /^Error: No tests found/gm)
  },
}
