import { existsSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { create, extend, template, withParagraph, type Change } from '../changes.ts'
import type { AgentName } from './names.ts'

const MARKER = '<!-- harness:start -->'
const IMPORT = '@AGENTS.md'

/** Adds the marked block to whichever of AGENTS.md and CLAUDE.md the agents read. One that is there is left alone. */
export function instructionChanges(root: string, testCommand: string, agents: AgentName[]): Change[] {
  const block = template('instructions.md').replaceAll('bin/test', testCommand)
  const [shared, claude] = ['AGENTS.md', 'CLAUDE.md']
    .map((name) => join(root, name))
    .map((file) => existsSync(file) && realpathSync(file))
  const add = (name: string, ...signs: string[]): Change =>
    extend(root, name, (text, eol) =>
      signs.some((sign) => text.includes(sign)) ? text : withParagraph(text, block, eol),
    )
  // Codex reads only AGENTS.md.
  if (!shared && claude && !agents.includes('codex')) return [add('CLAUDE.md', MARKER)]
  const changes = [add('AGENTS.md', MARKER)]
  if (claude && claude !== shared) changes.push(add('CLAUDE.md', MARKER, IMPORT))
  if (!claude && agents.includes('claude')) changes.push(create(root, 'CLAUDE.md', `${IMPORT}\n`))
  return changes
}
