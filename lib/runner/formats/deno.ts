import { above, blocks, count, emptyRuns, marks, type Format } from './format.ts'

const SUMMARY = /^(ok|FAILED) \| (\d+ passed.*)$/gm
const FAILURE = /^(?:(.+) => (\S+:\d+):\d+|(\S+ \(uncaught error\)))(?=\nerror: )/gm
const OUTPUT = /^ *-+ (?:post-test )?output -+$/gm
const ADVICE = /^(?:This error was not caught|It most likely originated) .*\n/gm

export const deno: Format = {
  name: 'deno test',
  program: 'deno test',
  signs: [' from ./', ' passed | ', ' passed (', ' => ./', 'No test modules found'],
  focusesAll: true,
  *read(text) {
    yield* marks(text, /^running \d+ tests? from \S+$|^\.\/\S+ => .+ \.\.\. \w+ \(\d+\w+\)$/gm, 'progress')
    for (const { at, end, body } of blocks(text, OUTPUT, /^ *-+ (?:post-test )?output end -+$/m)) {
      const [, name = ''] = /(\S.*) \.\.\.$/.exec(above(text, at, /^(?!.* \.\.\.$)/)) ?? []
      yield { kind: 'output', at, end, name, body }
    }
    for (const { at, end, groups, body } of blocks(text, FAILURE, /^ FAILURES ?$/m)) {
      const [name, place, file = ''] = groups
      yield { kind: 'failure', at, end, name: name ?? file, place, body: body.replace(ADVICE, '') }
    }
    for (const { index: at, 1: result, 2: line = '' } of text.matchAll(SUMMARY)) {
      const counts = { passed: count(line, 'passed'), failed: count(line, 'failed'), skipped: count(line, 'ignored') }
      yield { kind: 'summary', at, counts, broken: result === 'FAILED' }
    }
    yield* emptyRuns(text, /^error: No test modules found/gm)
  },
}
