import { NO_TESTS, type Format } from './format.ts'

const NO_TASKS = /^ *(?:WARNING +)?No tasks were executed as part of this run\.$|^(?: >)? *NX +No tasks were run$/gm

/** Turborepo and Nx, which exit 0 when no package has the task. */
export const tasks: Format = {
  name: 'The task runner',
  signs: ['No tasks were '],
  *read(text) {
    for (const { index: at } of text.matchAll(NO_TASKS)) yield { kind: 'summary', at, counts: NO_TESTS }
  },
}
