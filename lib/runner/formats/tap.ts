import { above, blocks, marks, NO_TESTS, type Finding, type Format, type Report } from './format.ts'
import { nodeCounts } from './node-spec.ts'

const SUMMARY =
  /^# tests +\d+\n(?=(?:# .*\n){0,4}# (?:fail|ok))(?:# (?:suites|pass|fail|cancelled|skip|skipped|todo) +\d+\n)+/gm
const FAILURE_END = /^ *(?:ok \d|# Subtest: |1\.\.\d)|^# tests |^ +\.\.\.\n(?= *(?:ok|#|1\.))/m
/** The last group matches if a summary will count this result, as node:test's does. */
const RESULT =
  /^(not )?ok \d+\b(?:.*?(?<!\\)# *(skip|todo))?.*\n(?=( {2}---\n {2}duration_ms: |(?: .*\n)*# tests )?)/gim

/** The Test Anything Protocol, as bats and many others print it, and with node:test's details and summary. */
export const tap: Format = {
  name: 'A TAP producer',
  signs: ['TAP version ', 'not ok ', '# tests ', '\nok ', '\n1..'],
  focusesAll: true,
  *read(text) {
    yield* marks(text, /^TAP version \d+$/gm, 'start')
    yield* marks(text, /^Bail out!/gm, 'interruption')
    for (const { at, groups, body } of blocks(text, /^( *)not ok \d+ (?:- )?(.*)$/gm, FAILURE_END)) {
      const [indent = '', name = ''] = groups
      if (/(?<!\\)# (?:TODO|SKIP)/i.test(name)) continue
      const fields = fieldsOf(body, indent.length + 2)
      if (fields.failureType === 'subtestsFailed') continue
      const printed = above(text, text.lastIndexOf('\n', at - 2) + 1, /^(?!# )|^# Subtest: /).replace(/^# /gm, '')
      yield { ...failureOf(fields, body, printed), kind: 'failure', at, name, fatal: 'failureType' in fields }
    }
    for (const { index: at, 0: lines } of text.matchAll(SUMMARY)) {
      yield { kind: 'summary', at, announced: true, counts: nodeCounts(lines) }
    }
    yield* plannedIn(text)
  },
}

/** Plain TAP has no summary. A run is whole when it has as many results as its plan, which comes first or last. */
function* plannedIn(text: string): Generator<Finding> {
  for (const { index: at, 1: failed, 2: directive, 3: summary } of text.matchAll(RESULT)) {
    if (summary) continue
    yield { kind: 'possible-progress', at }
    yield { kind: 'tally', at, counts: { ...NO_TESTS, [directive ? 'skipped' : failed ? 'failed' : 'passed']: 1 } }
  }
  for (const { index: at, 1: tests } of text.matchAll(
    /^(?<!^# tests .*\n(?:# .*\n)*# fail +\d+\n)1\.\.(\d+)(?: *#.*)?\n(?!# tests )/gm,
  )) {
    yield { kind: 'plan', at, tests: Number(tests) }
  }
}

type Fields = Record<string, string | undefined>

function failureOf(fields: Fields, yaml: string, printed: string): Omit<Report, 'name'> {
  const { error, name, stack = '', location: place, expected, actual, signal = '~' } = fields
  if (error === undefined) {
    const [, file, line] = /in test file (.+), line (\d+)\)/.exec(yaml) ?? []
    const body = yaml.replace(/^ *(?:---|\.\.\.)\n|^# \(in test file .*\n|^# ?/gm, '')
    return { place: file && `${file}:${line}`, body }
  }
  // A file that crashed says only "test failed", below whatever it printed.
  if (fields.exitCode)
    return { place, body: `${printed}\n${printed ? '' : error}${signal === '~' ? '' : ` (${signal})`}` }
  const kind = name && name !== 'AssertionError' ? `${name}: ` : ''
  const stated = /^Expected |^The expression evaluated|\+ actual - expected/m.test(error) || actual === undefined
  const values = stated ? '' : `expected: ${expected}\nactual: ${actual}\n`
  return { place, body: `${kind}${error}\n${values}${stack.replace(/^(?=.)/gm, '  at ')}`, output: printed }
}

/** The top-level keys of a YAML block, each with its text. */
function fieldsOf(yaml: string, indent: number): Fields {
  const keys = blocks(yaml.replace(new RegExp(`^ {0,${indent}}`, 'gm'), ''), /^(\w+):(?: (.*))?$/gm, /^\.\.\.$/m)
  const textOf = (value: string, below: string): string =>
    value === '|-' ? below.replace(/^ {2}/gm, '').trimEnd() : value.replace(/^(['"`])(.*)\1$/, '$2')
  return Object.fromEntries(keys.map(({ groups: [key, value = '|-'], body }) => [key, textOf(value, body)]))
}
