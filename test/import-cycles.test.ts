import { expect, test } from 'vitest'
import { root, sandbox } from './support/sandbox.ts'

test.each([
  ["export const load = () => import('./a.ts')", 1, 'a.ts\n  → b.ts'],
  ["import type { run } from './a.ts'\nexport const load: typeof run = () => {}", 0, ''],
])('the lint judges a cycle closed by %s', async (text, exitCode, cycle) => {
  const project = sandbox().repository({ 'a.ts': "export { load as run } from './b.ts'", 'b.ts': text })
  const result = await project.run(`${root}/node_modules/.bin/jiti`, [`${root}/scripts/import-cycles.ts`, 'a.ts'])
  expect(result.exitCode).toBe(exitCode)
  expect(result.stderr).toContain(cycle)
})
