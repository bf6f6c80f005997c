import { count, emptyRuns, type Format } from './format.ts'

const SUMMARY =
  /^(?:\w+: )?\d+ passed, \d+ failed(?:, \d+ skipped)?$|^\d+ specs?, \d+ failures?(?:, \d+ pending specs?)?$/gm
/** Turborepo and Nx exit 0 when no package has the task. */
const NO_TASKS = /^ *(?:WARNING +)?No tasks were executed as part of this run\.$|^(?: >)? *NX +No tasks were run$/gm

/** Runs that only one line tells of, such as `3 passed, 1 failed`, which any script can end with, and Jasmine's. */
export const plain: Format = {
  name: 'The runner',
  // These have no format, but always end with a summary.
  program: 'ava|uvu|tape|jasmine|qunit|busted(?!.* -(?:o|-output))|behave|cucumber(?:-js)?|prove|(?:swift|lein) test',
  signs: [' passed, ', ' spec, ', ' specs, ', 'No tasks were '],
  *read(text) {
    for (const { index: at, 0: line } of text.matchAll(SUMMARY)) {
      const [failed, skipped] = [count(line, 'failed', 'failures?'), count(line, 'skipped', 'pending')]
      const passed = line.includes('passed') ? count(line, 'passed') : count(line, 'specs?') - failed - skipped
      yield { kind: 'summary', at, counts: { passed, failed, skipped } }
    }
    yield* emptyRuns(text, NO_TASKS)
  },
}
