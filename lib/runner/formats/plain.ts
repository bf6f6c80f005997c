import { count, type Format } from './format.ts'

const SUMMARY =
  /^(?:\w+: )?\d+ passed, \d+ failed(?:, \d+ skipped)?$|^\d+ specs?, \d+ failures?(?:, \d+ pending specs?)?$/gm

/** A line that any script can end with, `3 passed, 1 failed`, and Jasmine's like it. */
export const plain: Format = {
  name: 'The script',
  signs: [' passed, ', ' spec, ', ' specs, '],
  *read(text) {
    for (const { index: at, 0: line } of text.matchAll(SUMMARY)) {
      const [failed, skipped] = [count(line, 'failed', 'failures?'), count(line, 'skipped', 'pending')]
      const passed = line.includes('passed') ? count(line, 'passed') : count(line, 'specs?') - failed - skipped
      yield { kind: 'summary', at, counts: { passed, failed, skipped } }
    }
  },
}
