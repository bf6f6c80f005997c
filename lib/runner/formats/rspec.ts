import { blocks, count, marks, outputsBetweenMarks, upTo, type Format } from './format.ts'

const SUMMARY = /^(Finished in .+\n)?(\d+ examples?, \d+ failures?(?:, \d+ .*)?)$/gm
const PROGRESS = /^Run options:(?: (?:in|ex)clude |$)|^Pending: \(Failures listed here|^Finished in .+ \(files took /gm
const OUTSIDE = /^(An error occurred (?:while loading \S+|in an? .+ hook)|While loading \S+ an? .+ occurred).*$/gm
const FILLER = /^ +(?:\(compared using .*|Diff:)\n/gm

export const rspec: Format = {
  name: 'RSpec',
  program: 'rspec',
  signs: [' example', 'Failures:', 'An error occurred ', 'Run options:', 'Pending: (', '(files took '],
  printsDots: true,
  focusesAll: true,
  *read(text) {
    yield* marks(text, /^RSpec is shutting down and will print the summary/gm, 'interruption')
    yield* marks(text, PROGRESS, 'progress')
    let from = 0
    // Pending examples are numbered in the same way, in a section of their own.
    for (const section of blocks(text, /^Failures:$/gm, /^Finished in /m)) {
      const { at, end } = section
      const failures = blocks(section.body, /^ {2}\d+\) (.+)$/gm, /^Top \d+ slowest/m)
      const outputs = outputsBetweenMarks(upTo(text.slice(from, at), /^Pending: /m), failures.length)
      from = end
      if (failures.length > 0) yield { kind: 'progress', at }
      for (const [index, { groups, body }] of failures.entries()) {
        const [name = ''] = groups
        yield { kind: 'failure', at, end, name, body: body.replace(FILLER, ''), output: outputs[index] }
      }
    }
    for (const { at, end, groups, body } of blocks(text, OUTSIDE, /(?<=^# .*\n)(?!# )|^Finished in /m)) {
      const name = (groups[0] ?? '').replace(/\.$/, '')
      yield { kind: 'failure', at, end, name, body: body.replace(/^ +rspec \S+\n/gm, '') }
    }
    const summaries = [...text.matchAll(SUMMARY)]
    // A bare line after whole summaries is their total, as parallel_tests prints it.
    const own = summaries.filter(([, finished], index) => finished || !summaries[index - 1]?.[1])
    for (const { index: at, 2: line = '' } of own) {
      const [failed, skipped] = [count(line, 'failures?'), count(line, 'pending')]
      const passed = count(line, 'examples?') - failed - skipped
      yield { kind: 'summary', at, counts: { passed, failed, skipped, errors: count(line, 'errors?') } }
    }
  },
}
