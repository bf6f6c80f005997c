import { blocks, count, NO_TESTS, type Format } from './format.ts'

const TEST_TASK =
  /^> Task (?:\S*:)(?:test|(?!compile|process|generate|package|assemble|lint|ktlint|checkstyle|pmd|spot|detekt)\w+Test)(?: ([A-Z-]+))?$/gm
const FAILURE = /^(\S.* > .+) FAILED$/gm

/** Gradle states counts only when tests fail. The rest comes from its reports. */
export const gradle: Format = {
  name: 'Gradle',
  program: 'gradlew?',
  reports: ['**/build/test-results/**/TEST-*.xml'],
  signs: ['> Task :', ' FAILED\n', ' completed, ', 'BUILD SUCCESSFUL in ', 'BUILD FAILED in '],
  afresh: '--rerun-tasks',
  *read(text) {
    const tasks = [...text.matchAll(TEST_TASK)]
    for (const { index: at, 1: outcome } of tasks) {
      yield { kind: 'progress', at }
      if (outcome === 'UP-TO-DATE' || outcome === 'FROM-CACHE') yield { kind: 'replay', at }
    }
    for (const { at, end, groups, body } of blocks(text, FAILURE, /^\S/m)) {
      const place = / at (\S+:\d+)$/m.exec(body)?.[1]
      yield { kind: 'failure', at, end, name: groups[0] ?? '', place, body }
    }
    for (const { index: at, 0: line } of text.matchAll(/^\d+ tests? completed, \d+ failed(?:, \d+ skipped)?$/gm)) {
      const [failed, skipped] = [count(line, 'failed'), count(line, 'skipped')]
      yield { kind: 'summary', at, counts: { passed: count(line, 'tests?') - failed - skipped, failed, skipped } }
    }
    const ranNone = tasks.length > 0 && tasks.every(([, outcome]) => outcome === 'NO-SOURCE' || outcome === 'SKIPPED')
    for (const { index: at, 1: result } of text.matchAll(/^BUILD (SUCCESSFUL|FAILED) in \d/gm)) {
      yield { kind: 'summary', at, counts: ranNone ? NO_TESTS : undefined, broken: result === 'FAILED' }
    }
  },
}
