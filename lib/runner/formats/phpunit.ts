import { blocks, count, emptyRuns, marks, outputsBetweenMarks, stated, type Finding, type Format } from './format.ts'

const START = /^(?:ParaTest .*)?PHPUnit \d\S* (?:#\w+ )?by Sebastian Bergmann.*$/gm
const SUMMARY = /^(?:OK \((\d+ tests?), \d+ assertions?\)|Tests: \d+, Assertions: \d+.*\.)$/gm
const SECTION = /^There (?:was|were) \d+ (error|failure)s?:$/gm
const SECTION_END = /^--$|^(?:FAILURES|ERRORS|WARNINGS)!$|^There (?:was|were) \d+ .+:$/m

export const phpunit: Format = {
  name: 'PHPUnit',
  program: 'phpunit|paratest',
  signs: ['Sebastian Bergmann', ', Assertions: ', 'OK (', 'There was ', 'There were ', 'No tests executed!'],
  *read(text) {
    yield* marks(text, START, 'start')
    const failures = failuresIn(text)
    yield* failures.length > 0 ? failures : testdoxFailuresIn(text)
    for (const { index: at, 0: line, 1: allPassed = '' } of text.matchAll(SUMMARY)) {
      const [failed, skipped] = [stated(line, 'Errors', 'Failures'), stated(line, 'Skipped', 'Incomplete')]
      const passed = Math.max(0, count(allPassed, 'tests?') + stated(line, 'Tests') - failed - skipped)
      yield { kind: 'summary', at, announced: true, counts: { passed, failed, skipped } }
    }
    yield* emptyRuns(text, /^No tests executed!$/gm)
  },
}

function failuresIn(text: string): Finding[] {
  const [progress] = blocks(text, START, /^Time: /m)
  return blocks(text, SECTION, SECTION_END).flatMap(({ at, end, groups: [kind], body }) => {
    const listed = blocks(body, /^\d+\) (\S+::.+|[\w\\]+)$/gm, SECTION_END)
    const outputs = outputsBetweenMarks(progress?.body ?? '', listed.length, kind === 'error' ? 'E' : 'F')
    return listed.map((failure, index): Finding => {
      const output = outputs[index]?.replace(/ +\d+ \/ \d+ \( *\d+%\)$/gm, '')
      return { kind: 'failure', at, end, name: failure.groups[0] ?? '', body: failure.body, output }
    })
  })
}

/** With --testdox, PHPUnit 9 gives a failure only beneath its name in the list. */
function testdoxFailuresIn(text: string): Finding[] {
  return blocks(text, /^ ✘ (.+)(?=\n {3}[│┐])/gm, /^(?! {3}[│┐├╵┴])/m).map(({ at, end, groups, body }) => {
    return { kind: 'failure', at, end, name: groups[0] ?? '', body: body.replace(/^ {3}. ?/gm, '') }
  })
}
