import { resolve } from 'node:path'
import type { Project } from '../../config/project.ts'
import type { Command } from '../../env/commands.ts'
import { commandChains } from '../commands.ts'
import { readJson } from '../files.ts'
import { orAllWell, warning, type Finding } from '../finding.ts'

interface Turbo {
  envMode?: string
  cacheDir?: string
  globalPassThroughEnv?: string[]
  /** Version 1 has `pipeline` instead, and neither filters variables nor shares its cache. */
  tasks?: Record<string, { cache?: boolean } | undefined>
}

const TURBO = /(?:^|[\s/])turbo +(?:run +|watch +)?((?:\w[\w:#-]* *)*)/

export function checkTurborepo(project: Project): Finding[] {
  const uses = commandChains(project).flatMap((chain) => {
    const command = chain.find(({ text }) => TURBO.test(text))
    const [turbo] = ['turbo.json', 'turbo.jsonc'].flatMap(
      (file) => (command && readJson<Turbo>(resolve(project.worktree.root, command.cwd, file))) ?? [],
    )
    if (!command || !turbo?.tasks) return []
    return { ...command, turbo, settings: settingsOf(project, chain) }
  })
  if (uses.length === 0) return []
  const strict = uses.find(
    ({ turbo, settings }) =>
      turbo.envMode !== 'loose' &&
      !turbo.globalPassThroughEnv?.includes('*') &&
      !/--env-mode[ =]loose|TURBO_ENV_MODE=loose/.test(settings),
  )
  const shared = uses.find(
    ({ turbo, text, settings }) =>
      runsCachedTask(turbo, text) &&
      !turbo.cacheDir &&
      !/--force|--cache-dir|TURBO_(FORCE=(true|1)|CACHE_DIR=)/.test(settings),
  )
  const findings = [
    strict &&
      warning(
        `${strict.where} runs Turborepo in strict mode, which hides the stack's ports and DATABASE_URL from its tasks`,
        'Add to the config: env: { TURBO_ENV_MODE: loose }',
      ),
    shared &&
      warning(
        `${shared.where} uses Turborepo's cache, which may replay another worktree's build or test result`,
        'Add to the config: env: { TURBO_FORCE: true }',
      ),
  ].flatMap((finding) => finding ?? [])
  return orAllWell(findings, "Turborepo passes the stack's variables on, and replays nothing from other worktrees")
}

/** The flags and variables that turbo gets, as one text. */
function settingsOf({ fileVariables }: Project, chain: Command[]): string {
  const variables = Object.entries({ ...fileVariables, ...process.env, ...chain[0]?.env })
  const turbos = variables.filter(([name]) => name.startsWith('TURBO_')).map((pair) => pair.join('='))
  return [...turbos, ...chain.map(({ text }) => text)].join(' ')
}

function runsCachedTask({ tasks }: Turbo, text: string): boolean {
  const names = TURBO.exec(text)?.[1]?.trim().split(/ +/) ?? []
  return names.some((name) => tasks?.[name]?.cache !== false)
}
