import { expect, test } from 'vitest'
import { scriptsBehind } from '../../lib/config/package-scripts.ts'
import { sandbox } from '../support/sandbox.ts'

test.each([
  ['npm test', ['./pretest', './test', './unit', 'web/e2e']],
  ['yarn unit\npnpm --dir web e2e', ['./unit', './pretest', './test', 'web/e2e']],
  ['cd broken && npm test', []],
  ['npm run constructor', []],
])('%s leads to its scripts, each once', (command, expected) => {
  const { path } = sandbox().repository({
    'package.json': {
      scripts: { pretest: 'tsc', test: 'concurrently "npm:unit" "cd web && bun run e2e"', unit: 'npm run -s test' },
    },
    'web/package.json': '\uFEFF{ "scripts": { "e2e": "playwright test" } }',
    'broken/package.json': '{',
  })
  expect(scriptsBehind(path, command).map(({ cwd, name }) => `${cwd}/${name}`)).toEqual(expected)
})
