import { expect, test } from 'vitest'
import { simpleCommands } from '../../lib/process/shell-text.ts'

test('a line is split where sh would split it', () => {
  const line = `A='x; y' one \\\n  "a|b" 2>&1 >log && (two) # three\ncat <<'END' | four\nfive\nEND\nsix`
  const commands = simpleCommands(line)
  expect(commands.map(({ words }) => words)).toEqual([['A=x; y', 'one', 'a|b'], ['two'], ['cat'], ['four'], ['six']])
  expect(commands[0].text).toBe(`A='x; y' one \\\n  "a|b" 2>&1 >log`)
  for (const { text, start } of commands) expect(line.startsWith(text, start)).toBe(true)
})
