import { above, blocks, emptyRuns, marks, NO_TESTS, upTo, type Finding, type Format } from './format.ts'

const PACKAGE = /^(ok {2}|FAIL|\? {3})\t(\S+)[\t ](\[.+\]|\(cached\).*|[\d.]+s.*)$/gm
/** What a test printed without a newline comes first on the line. */
const RESULT = /(?:^ *|(?<=\S ?))--- (PASS|FAIL|SKIP): (.+) \([\d.]+s\)$/gm
const STRUCTURE = /(?:^ *)?--- (?:PASS|FAIL|SKIP): |^=== [A-Z]+ |^(?:ok {2}|FAIL|\? {3})\t|^FAIL$|^PASS$/m
const OUTPUT_EVENT =
  /^\{(?:"Time":"[^"]*",)?"Action":"output","Package":"([^"]+)",.*?"Output":("(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-f]{4})*")/gmu
const OUTCOMES = { PASS: 'passed', FAIL: 'failed', SKIP: 'skipped' } as const
/** From these lines on, a count of none is stated rather than unknown. */
const COUNTING = /^=== RUN |^testing: warning: no tests to run$/gm
/** Without -v nothing says where a test's output begins, so only this many lines are taken for it. */
const OUTPUT_LINES = 5

/** go test prints a line for each package, and lists the tests that pass only with -v. */
export const go: Format = {
  name: 'go test',
  program: 'go test',
  signs: ['ok  \t', 'FAIL\t', '?   \t', '--- FAIL: ', '--- PASS: ', '=== RUN ', '\tcoverage: '],
  afresh: '-count=1',
  *read(text) {
    yield* marks(text, /^=== RUN {3}|^ *--- (?:PASS|FAIL|SKIP): .+ \([\d.]+s\)$/gm, 'progress')
    yield* marks(text, /^ok {2}\t\S+\t\(cached\)/gm, 'replay')
    yield* testsIn(text)
    yield* packagesIn(text)
  },
}

/** `go test -json` wraps what `-v` prints in events, and mixes those of its packages. This unwraps them. */
export function* outputEventsIn(text: string): Generator<{ label: string; text: string }> {
  if (!text.includes('"Action":"output"')) return
  for (const [, label = '', output = ''] of text.matchAll(OUTPUT_EVENT)) yield { label, text: JSON.parse(output) }
}

function* testsIn(text: string): Generator<Finding> {
  for (const { index: at } of text.matchAll(COUNTING)) yield { kind: 'tally', at, counts: { passed: 0, skipped: 0 } }
  const running = new Map<string, number>()
  for (const { at, groups, body } of blocks(text, /^=== (RUN|CONT|NAME) +(.+)$/gm, STRUCTURE)) {
    const [event, name = ''] = groups
    if (event === 'RUN') running.set(name, at)
    if (body) yield { kind: 'output', at, name, body }
  }
  const results = blocks(text, RESULT, /^(?! |\t|panic: )./m)
  for (const [index, { at, end, groups, body }] of results.entries()) {
    const [outcome, name] = groups as [keyof typeof OUTCOMES, string]
    const verbose = running.delete(name)
    yield { kind: 'tally', at, counts: { [OUTCOMES[outcome]]: 1 } }
    const onlyParent = !body && results[index + 1]?.groups[1]?.startsWith(`${name}/`)
    if (outcome !== 'FAIL' || onlyParent) continue
    const stack = /^panic: /m.test(body) ? stackIn(text.slice(end, end + 8000)) : ''
    const earlier = above(text, at, /^ {4}|^(?:ok|FAIL|\?|---)\s/).split('\n')
    const output = verbose ? undefined : earlier.slice(-OUTPUT_LINES).join('\n')
    yield { kind: 'failure', at, name, body: body + stack, output }
  }
  for (const [where, at] of [...running].slice(-1)) yield { kind: 'hang', at, where }
}

function* packagesIn(text: string): Generator<Finding> {
  // The compiler's messages come whenever it is done, not beside their package's line.
  for (const { at, groups, body } of blocks(text, /^# (\S+)(?: \[.+\])?$/gm, /^(?!\S+\.go:\d|\t|vet: |package )/m)) {
    if (body) yield { kind: 'failure', at, name: groups[0] ?? '', body }
  }
  // How Go 1.22 and later say "no test files" under -cover.
  yield* emptyRuns(text, /^\t\S+\t+coverage: 0\.0% of statements$/gm)
  let from = 0
  for (const { index: at, 0: line, 1: result, 2: name = '', 3: note = '' } of text.matchAll(PACKAGE)) {
    const output = text.slice(from, at)
    // A test that ends the process with code 0 leaves its package "ok".
    if (result === 'ok  ' && /^=== RUN /m.test(output) && !/PASS$/m.test(output)) yield { kind: 'interruption', at }
    if (result === 'FAIL') {
      const body = note.startsWith('[') ? undefined : causeIn(output)
      yield body === undefined ? { kind: 'trouble', at } : { kind: 'failure', at, name, body }
      yield { kind: 'summary', at, counts: {}, broken: true }
    } else yield { kind: 'summary', at, counts: /\[no test(?: files|s to run)\]/.test(note) ? NO_TESTS : { failed: 0 } }
    from = at + line.length + 1
  }
}

/** A package also fails by not compiling, by a crash or a timeout, and by what its TestMain decides. */
function causeIn(output: string): string | undefined {
  const crash = output.search(/^(?:panic|fatal error): /m)
  if (crash < 0) return output.includes('--- FAIL: ') ? undefined : above(output, output.length, /^PASS$|^(?:---|===) /)
  if (output.includes('--- FAIL: ') && output.includes('[recovered')) return undefined
  return upTo(output.slice(crash), /^goroutine /m) + stackIn(output.slice(crash))
}

/** A goroutine dump's places, written as frames. */
function stackIn(dump: string): string {
  const frames = upTo(dump, STRUCTURE).matchAll(/^\t(\S+\.go:\d+)/gm)
  return Array.from(frames, ([, place]) => `  at ${place}\n`).join('')
}
