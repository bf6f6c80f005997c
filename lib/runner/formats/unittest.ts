import { blocks, marks, type Format } from './format.ts'

const SUMMARY = /^Ran (\d+) tests? in [\d.]+s\n(OK|PASSED|FAILED|NO TESTS RAN)(?: \((.+)\))?$/gm
/** A test's docstring may come between its name and the rule. */
const FAILURE = /^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (.+)(?:\n(?:.+\n)??-{70}(?!\nRan ))?$/gm
const PROGRESS = /^test\w* \([\w.]+\) \.\.\. |^={70}\n(?:FAIL|ERROR): \w+ \(|^Ran \d+ tests? in [\d.]+s$/gm
const INTERRUPTED = /Traceback \(most recent call last\):\n((?: .*\n)+)KeyboardInterrupt$/gm
const OWN_FRAME = /File "((?!<|.*(?:\/python[\d.]+\/|-packages\/)).+)", line (\d+), in (.+)/g

/** Python's unittest, and Django's runner on top of it. */
export const unittest: Format = {
  name: 'unittest',
  program: 'unittest|manage\\.py test',
  signs: [' test in ', ' tests in ', '='.repeat(70), 'KeyboardInterrupt', ') ... '],
  printsDots: true,
  printsLate: true,
  *read(text) {
    yield* marks(text, PROGRESS, 'progress')
    for (const { at, end, groups, body } of blocks(text, FAILURE, /^-{70}\nRan /m)) {
      const [trace = '', ...printed] = body.split(/^Std(?:out|err):\n/m)
      // `test_total (shop.CartTest.test_total)` says the name twice.
      const name = (groups[0] ?? '').replace(/^(\w+) \((\S+\.\1)\)/, '$2')
      yield { kind: 'failure', at, end, name, body: trace, output: printed.join('') }
    }
    for (const { index: at, 1: frames = '' } of text.matchAll(INTERRUPTED)) {
      const [, file, line, name] = [...frames.matchAll(OWN_FRAME)].at(-1) ?? []
      if (file) yield { kind: 'hang', at, where: `${file}:${line} in ${name}` }
    }
    for (const { index: at, 1: ran, 2: result, 3: details = '' } of text.matchAll(SUMMARY)) {
      const stated = (word: string): number => Number(new RegExp(`(?:^|, )${word}=(\\d+)`).exec(details)?.[1] ?? 0)
      const failed = stated('failures') + stated('errors') + stated('unexpected successes')
      const skipped = stated('skipped') + stated('expected failures')
      // Subtests are counted among the failures but not among those that ran.
      const passed = Math.max(0, Number(ran) - failed - skipped)
      yield { kind: 'summary', at, counts: { passed, failed, skipped }, broken: result === 'FAILED' }
    }
  },
}
