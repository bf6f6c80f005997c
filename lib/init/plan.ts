import { readConfig } from '../config/read.ts'
import type { Config } from '../config/schema.ts'
import { INCLUDE_FILE } from '../setup/from-main.ts'
import { ignoredIn } from '../setup/ignored.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { instructionChanges } from './agents/instructions.ts'
import type { AgentName } from './agents/names.ts'
import { requireSandboxedAgent } from './agents/outside-sandbox.ts'
import { settingsChanges } from './agents/settings.ts'
import { create, template, type Change } from './changes.ts'
import { configText } from './config-text.ts'
import { draftConfig } from './draft.ts'
import { exampleChanges } from './example-changes.ts'
import { testCommandIn } from './test-command.ts'
import { workerChanges } from './workers.ts'

export interface InitOptions {
  example: boolean
  agents: AgentName[]
  /** Also adds each agent's rule that runs harness outside its sandbox. */
  outsideSandbox: boolean
}

export interface InitPlan {
  changes: Change[]
  guessed: string[]
  todo: string[]
  /** The text of a config that was drafted. */
  config?: string
}

type Start = InitPlan & { include: string[]; makes: string[] }

const CONFIG_FILE = 'harness.config.yaml'

/** All that init would do. It writes nothing, so a fault in any file leaves every file as it was. */
export async function planInit(worktree: Worktree, options: InitOptions): Promise<InitPlan> {
  const { example, agents, outsideSandbox } = options
  if (outsideSandbox) requireSandboxedAgent(agents)
  const { root } = worktree
  const { include, makes, ...plan } = await (example ? exampleStart : projectStart)(worktree)
  const testCommand = testCommandIn(root)
  if (testCommand !== 'bin/test') plan.todo.push(`bin/test is your own, so run the tests with ${testCommand}`)
  const common = [
    create(root, 'bin/harness', template('harness.sh'), true),
    create(root, 'bin/test', template('test.sh'), true),
    create(root, INCLUDE_FILE, [template('worktreeinclude'), ...include.map((line) => `${line}\n`)].join('')),
    ...instructionChanges(root, testCommand, agents),
    ...[...new Set(agents)].flatMap((agent) => settingsChanges(root, agent, plan.todo, outsideSandbox)),
  ]
  return withIgnores(worktree, { ...plan, changes: [...plan.changes, ...common] }, makes)
}

async function exampleStart({ root }: Worktree): Promise<Start> {
  return { changes: await exampleChanges(root), guessed: [], todo: [], include: [], makes: [] }
}

async function projectStart({ root, repositoryName }: Worktree): Promise<Start> {
  const existing = await readConfig(root)
  if (existing) {
    const { changes, todo } = workerChanges(root, existing.content as Config, false)
    return { changes: [{ path: existing.file, action: 'kept' }, ...changes], guessed: [], todo, include: [], makes: [] }
  }
  const draft = draftConfig(root, repositoryName)
  const config = configText(draft.config)
  const { changes } = workerChanges(root, draft.config, true)
  return { ...draft, config, changes: [create(root, CONFIG_FILE, config), ...changes] }
}

/** What init writes must reach every worktree, and what the project makes must not. */
async function withIgnores({ root, git }: Worktree, plan: InitPlan, makes: string[]): Promise<InitPlan> {
  if (!git) return { ...plan, todo: [...plan.todo, 'This folder is not a git repository: run git init'] }
  const { changes, todo } = structuredClone(plan)
  const written = changes.filter((change) => 'content' in change).map(({ path }) => path)
  const ignored = await ignoredIn(root, [...written, ...makes])
  const exposed = new Set(makes.filter((path) => !ignored.includes(path)).map((path) => path.replace(/^.*\/(?=.)/, '')))
  if (exposed.size > 0) {
    const change = create(root, '.gitignore', `${[...exposed].join('\n')}\n`)
    if (change.action === 'created') changes.push(change)
    else todo.push(`Add to .gitignore: ${[...exposed].join(' ')}`)
  }
  const hidden = written.filter((path) => ignored.includes(path)).join(' ')
  if (hidden) todo.push(`git ignores files that new worktrees need: run git add --force ${hidden}`)
  return { ...plan, changes, todo }
}
