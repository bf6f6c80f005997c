import { HarnessError } from '../../errors/error.ts'
import { create, extend, template, type Change } from '../changes.ts'
import { JsonSettings } from '../json-settings.ts'
import type { AgentName } from './names.ts'

const COMMANDS = ['bin/harness', './bin/harness', 'bin/test', './bin/test']

export const OUTSIDE_WARNING =
  'bin/harness and bin/test run outside the sandbox. They run whatever the config and the tests say, so an agent can run anything on this machine, unconfined'

/** Refuses `--outside-sandbox` where it would change nothing. */
export function requireSandboxedAgent(agents: AgentName[]): void {
  if (agents.some((agent) => agent !== 'conductor')) return
  throw new HarnessError({
    code: 'usage',
    message: '--outside-sandbox goes with --agent claude, codex or cursor',
    hint: 'Conductor runs one of those: name that one',
  })
}

/** Claude Code's rule is part of its one settings file. A pattern without the wildcard takes no arguments. */
export function exemptInClaude(settings: JsonSettings): void {
  const patterns = COMMANDS.flatMap((command) => [command, `${command} *`])
  addMissing(settings, ['sandbox', 'excludedCommands'], patterns)
}

/** The rules that other tools keep in a file of their own. */
export function exemptionChanges(root: string, agent: AgentName, todo: string[]): Change[] {
  if (agent === 'codex') {
    const change = create(root, '.codex/rules/harness.rules', template('codex.rules'))
    if (change.action === 'kept')
      todo.push(`${change.path} is your own, so check that it allows bin/harness and bin/test`)
    return [change]
  }
  if (agent !== 'cursor') return []
  const file = '.cursor/permissions.json'
  const change = extend(root, file, (text, eol) => {
    const settings = new JsonSettings(file, text, eol)
    if (!settings.get('terminalAllowlist'))
      todo.push(`${file} replaces the allowlist in Cursor's settings: add yours to it`)
    addMissing(settings, ['terminalAllowlist'], COMMANDS)
    return settings.text
  })
  return [change]
}

function addMissing(settings: JsonSettings, path: string[], items: string[]): void {
  const present = [settings.get(...path)].flat()
  for (const item of items) if (!present.includes(item)) settings.append(path, item)
}
