import { chooseSeed } from '../config/choose.ts'
import { databaseServicesOf, seedServicesOf } from '../config/names.ts'
import type { Project, Suite } from '../config/project.ts'
import { checkCommands, commandOf, type Command } from '../env/commands.ts'
import { inheritedVariables } from '../env/inherited.ts'
import { environmentWithoutStack } from '../env/no-stack.ts'
import { environmentOf, type OwnEnv } from '../env/variables.ts'
import type { Progress } from '../errors/progress.ts'
import { programArguments } from '../installation.ts'
import { runtimeDirs } from '../ownership/folders.ts'
import type { Scope } from '../ownership/scope.ts'
import { useStack } from '../ownership/users.ts'
import { quote, type Variables } from '../process/shell.ts'
import { recordSuite } from '../stack/data/suite.ts'
import { asHost, holdHost } from '../stores/host.ts'
import { hasFiles } from '../stores/kept/seed.ts'

export interface TestStackOptions {
  project: Project
  suite: Suite
  /** The suite's place in the config, such as `suites.e2e`. */
  key: string
  /** What runs in place of the suite's command. */
  instead?: Pick<Command, 'where' | 'text' | 'cwd'>
  /** The test run's own. */
  scope: Scope
  progress: Progress
}

/** Provides what the suite's `stack` asks for, for as long as `work` runs, and gives it the tests' whole environment. */
export function withTestStack<T>(options: TestStackOptions, work: (env: Variables) => Promise<T>): Promise<T> {
  const { project, suite, key, scope, instead } = options
  checkCommands(project, [{ ...commandOf(project, key, suite.run ?? 'npm test', suite.env), ...instead }])
  const own = { key: `${key}.env`, env: suite.env }
  recordSuite(scope, project, own, suite.seed)
  const forWorkers = {
    HARNESS_COMMAND: [process.execPath, ...programArguments('harness')].map(quote).join(' '),
    HARNESS_TEST_STACK: stackKindOf(options),
  }
  return asHost(scope, () => provide(options, own, (env) => work({ ...env, ...forWorkers })))
}

/** By default the tests get a copy of the seed, if it has databases or needs services. */
export function stackKindOf({ project, suite }: Pick<TestStackOptions, 'project' | 'suite'>): string {
  if (Array.isArray(suite.stack)) return suite.stack.length > 0 ? 'services' : 'database'
  const hasData = project.databases.length > 0 || seedServicesOf(project, chooseSeed(project, suite.seed)).length > 0
  return suite.stack ?? (hasData ? 'database' : 'none')
}

async function provide<T>(options: TestStackOptions, own: OwnEnv, work: (env: Variables) => Promise<T>): Promise<T> {
  const { project, suite, key, progress } = options
  const inherited = inheritedVariables()
  const seed = chooseSeed(project, suite.seed)
  const hasNeeds = seedServicesOf(project, seed).length > 0
  const choice = stackKindOf(options)
  if (choice === 'none') return work(environmentWithoutStack(project, inherited, own))
  if (choice === 'worktree') {
    const running = await (await import('../stack/current.ts')).currentStack(project, key, progress)
    return useStack(running.dir, 'harness test', () => work(environmentOf(running.live.variables, inherited, own)))
  }
  if (choice === 'database' && project.databases.length > 0 && databaseServicesOf(project).length === 0 && !hasNeeds) {
    // With no service to run, it needs no supervisor. The copy ends with the run, which is its host.
    const { TestDatabase } = await import('../stack/data/test-database.ts')
    const copy = await TestDatabase.open({ project, seed, progress }, holdHost())
    return work(copy.environment())
  }
  const { TemporaryStack } = await import('../stack/temporary.ts')
  const services = Array.isArray(suite.stack) ? suite.stack : choice === 'fresh' ? undefined : []
  const stack = await TemporaryStack.start(project, { seed: suite.seed, services }, progress)
  try {
    // Services that have left no files were only a way into the databases.
    if (choice === 'database' && hasNeeds && hasFiles(runtimeDirs(stack.link.dir, project.mode).dataDir))
      await stack.restart(seed?.needs, progress)
    return await work(stack.environment(own))
  } finally {
    await stack.stop()
  }
}
