import { extend, type Change } from '../changes.ts'
import { JsonSettings } from '../json-settings.ts'
import type { AgentName } from './names.ts'
import { exemptInClaude, exemptionChanges } from './outside-sandbox.ts'
import { withScript } from './toml-scripts.ts'

interface Agent {
  file: string
  /** Adds what is missing. What the user has set is left, and `todo` hears what that costs. */
  merge(this: Agent, text: string, eol: string, todo: string[], outsideSandbox: boolean): string
}

const SETUP = 'bin/harness setup'

/** Claude Code and Codex have the same hooks, in the same format. */
const HOOKS = [
  { event: 'SessionStart', hook: 'session-start' },
  { event: 'PreToolUse', hook: 'pre-tool-use', matcher: 'Bash' },
]
/** The default of two minutes would cut off a first `up`, or a test run before its own timeout explains the hang. */
const CLAUDE_TIMEOUTS = { BASH_DEFAULT_TIMEOUT_MS: '600000', BASH_MAX_TIMEOUT_MS: '1800000' }

const CONDUCTOR_SCRIPTS = { setup: SETUP, run: 'bin/harness up --attach', archive: 'bin/harness down --purge' }

const AGENTS: Record<AgentName, Agent> = {
  claude: {
    file: '.claude/settings.json',
    merge(text, eol, _todo, outsideSandbox) {
      const settings = new JsonSettings(this.file, text, eol)
      for (const [name, value] of Object.entries(CLAUDE_TIMEOUTS)) settings.ensure(['env', name], value)
      addHooks(settings, '"$CLAUDE_PROJECT_DIR"')
      if (outsideSandbox) exemptInClaude(settings)
      return settings.text
    },
  },
  codex: {
    file: '.codex/hooks.json',
    merge(text, eol, todo) {
      const settings = new JsonSettings(this.file, text, eol)
      addHooks(settings, '"$(git rev-parse --show-toplevel)"')
      if (settings.text !== text)
        todo.push('Codex reads .codex/ only once you have trusted this project, and its hooks')
      return settings.text
    },
  },
  cursor: {
    file: '.cursor/worktrees.json',
    merge(text, eol, todo) {
      const settings = new JsonSettings(this.file, text, eol)
      const key = settings.get('setup-worktree-unix') === undefined ? 'setup-worktree' : 'setup-worktree-unix'
      const current = settings.get(key) ?? []
      if (typeof current === 'string') todo.push(`Add ${SETUP} to .cursor/${current}`)
      else if (!JSON.stringify(current).includes('harness')) settings.append([key], SETUP)
      return settings.text
    },
  },
  conductor: {
    file: '.conductor/settings.toml',
    merge(text, eol, todo) {
      return Object.entries(CONDUCTOR_SCRIPTS).reduce((current, [key, command]) => {
        const next = withScript(this.file, current, key, command, eol)
        if (!next.includes(command)) todo.push(`Add ${command} to the ${key} script in ${this.file}`)
        return next
      }, text)
    },
  },
}

/** The changes to an agent's own settings. */
export function settingsChanges(root: string, name: AgentName, todo: string[], outsideSandbox: boolean): Change[] {
  const agent = AGENTS[name]
  const change = extend(root, agent.file, (text, eol) => agent.merge(text, eol, todo, outsideSandbox))
  return [change, ...(outsideSandbox ? exemptionChanges(root, name, todo) : [])]
}

/** `root` is the shell's way to the project's folder. */
function addHooks(settings: JsonSettings, root: string): void {
  for (const { event, hook, matcher } of HOOKS) {
    if (JSON.stringify(settings.get('hooks', event) ?? []).includes(`harness hook ${hook}`)) continue
    const command = `${root}/bin/harness hook ${hook}`
    settings.append(['hooks', event], { matcher, hooks: [{ type: 'command', command }] })
  }
}
