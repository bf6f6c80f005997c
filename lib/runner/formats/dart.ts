import { above, blocks, marks, type Format } from './format.ts'

/** The time, then how many tests have passed, were skipped and have failed so far. */
const COUNTS = String.raw`^(?:\d+:\d\d )?\+(\d+)(?: ~(\d+))?(?: -(\d+))?: `
const STATUS = new RegExp(COUNTS, 'm')
const FAILURE = new RegExp(String.raw`${COUNTS}(.+) \[E\] *$`, 'gm')
const SUMMARY = new RegExp(
  String.raw`${COUNTS}(All (?:other )?tests (?:passed!|skipped\.)|Some tests failed\.) *$`,
  'gm',
)
const LIBRARY_FRAME = /^ {2}(?:package:(?:matcher|test\w*|flutter\w*)\/|dart:|===== asynchronous gap).*\n/gm

/** `dart test`, and `flutter test`, which prints the same. */
export const dart: Format = {
  name: 'dart test',
  program: '(?:dart|flutter) test',
  signs: [' +0: ', ' [E]', ': All tests ', ': All other tests ', ': Some tests failed.'],
  *read(text) {
    yield* marks(text, /^\d+:\d\d \+\d+(?: ~\d+)?(?: -\d+)?: /gm, 'progress')
    for (const { at, end, groups, body } of blocks(text, FAILURE, /^\S/m)) {
      const trace = body.replace(LIBRARY_FRAME, '').replace(/^ {2}(\S+\.dart) (\d+):\d+ .*/gm, '  at $1:$2')
      yield { kind: 'failure', at, end, name: groups[3] ?? '', body: trace, output: above(text, at, STATUS) }
    }
    for (const { index: at, 1: passed, 2: skipped = 0, 3: failed = 0, 4: result } of text.matchAll(SUMMARY)) {
      const counts = { passed: Number(passed), failed: Number(failed), skipped: Number(skipped) }
      yield { kind: 'summary', at, counts, broken: result === 'Some tests failed.' }
    }
  },
}
