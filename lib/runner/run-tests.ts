import { closeSync, openSync } from 'node:fs'
import { relative } from 'node:path'
import type { Writable } from 'node:stream'
import { factsOf, HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { watchRun } from '../isolation/watch.ts'
import { withRun } from '../ownership/run.ts'
import { sweepDeadOwners } from '../ownership/sweep/sweep.ts'
import { withLocalBin } from '../process/shell.ts'
import { openProject } from '../setup/open-project.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { differences, readPins } from './approvals/pins.ts'
import { chooseSuite, testScriptCommand, withArguments } from './command.ts'
import { conclude, type TestRun } from './conclude.ts'
import { execute } from './execute.ts'
import { nestedWorktrees } from './files/list.ts'
import { observeFiles } from './files/state.ts'
import { beginEntry, finishEntry, type Conclusion, type Entry } from './last.ts'
import { withoutCaches, withoutFolders } from './runner-options.ts'
import { stackKindOf, withTestStack } from './test-stack.ts'
import { redVerdict, type Verdict } from './verdict.ts'

export interface TestRequest {
  suite?: string
  /** Replaces the suite's command, and runs in the current folder. */
  run?: string
  timeout?: number
  args: string[]
  /** Gets the output as it comes. */
  echo?: Writable
  /** Puts the latest line of output into the progress. */
  live?: boolean
}

/** The worktrees and commands of the runs that this process is inside, one a line. */
const TRAIL = 'HARNESS_TEST_TRAIL'

/** Runs a suite, and records its verdict as the worktree's last. A run that can't start is recorded as red. */
export async function runTests(worktree: Worktree, request: TestRequest, progress: Progress): Promise<Verdict> {
  const entry = beginEntry(worktree, request.suite ?? null)
  const log = openSync(entry.about.log, 'a+', 0o600)
  try {
    const conclusion = await runSuite(worktree, request, { entry, log, progress })
    finishEntry(entry, conclusion)
    return conclusion.verdict
  } catch (error) {
    const { message, hint = null } = factsOf(error)
    finishEntry(entry, { verdict: redVerdict({ reason: message, hint, ...entry.about }) })
    throw error
  } finally {
    closeSync(log)
  }
}

type Context = { entry: Entry; log: number; progress: Progress }

async function runSuite(worktree: Worktree, request: TestRequest, context: Context): Promise<Conclusion> {
  const { entry, log, progress } = context
  const { root } = worktree
  progress.waiting("dead owners' processes to end")
  await sweepDeadOwners()
  const base = await openProject(worktree, undefined, progress)
  const { key, suite } = chooseSuite(base, request.suite)
  const project = suite.mode ? await openProject(worktree, suite.mode, progress) : base
  const run = request.run ?? suite.run ?? testScriptCommand(root)
  const trail = extendTrail(worktree, run)
  const command = withArguments(run, request.args)
  const cwd = request.run === undefined ? root : process.cwd()
  const instead = request.run === undefined ? undefined : { where: '--run', text: run, cwd: relative(root, cwd) || '.' }
  const pins = readPins(root)
  const approvals = pins && { pins, project: base, before: await differences(pins, base) }
  const files = observeFiles(worktree)
  const hasStack = stackKindOf({ project, suite }) !== 'none'
  const nested = nestedWorktrees(worktree)
  const onTick = (line: string): void =>
    progress.waiting(request.echo ? '' : request.live && line ? `the tests: ${line.slice(0, 45)}` : 'the tests')

  return withRun(
    project,
    (scope) =>
      withTestStack({ project, suite, key, instead, scope, progress }, async (variables) => {
        const given = { command, cwd, env: { ...withLocalBin(variables, root, cwd), [TRAIL]: trail } }
        const invocation = withoutFolders(hasStack ? withoutCaches(given) : given, nested)
        const timeout = request.timeout ?? suite.timeout
        const since = Date.now()
        onTick('')
        const [result, faults] = await watchRun(scope, 'tests', { name: 'The tests', project, env: given.env }, () =>
          execute(scope, { ...invocation, worktree, timeout, log, echo: request.echo, onTick }),
        )
        const extent = request.run !== undefined ? 'other' : request.args.length > 0 ? 'part' : 'whole'
        const facts: TestRun = {
          ...given,
          project,
          key,
          suite,
          extent,
          hasStack,
          nested,
          approvals,
          files,
          since,
          faults,
        }
        // The stack is still there, and so are its logs.
        return conclude(facts, result, entry.about)
      }),
    progress,
  )
}

function extendTrail(worktree: Worktree, run: string): string {
  const trail = process.env[TRAIL]?.split('\n') ?? []
  const step = JSON.stringify([worktree.id, run])
  if (!trail.includes(step)) return [...trail, step].join('\n')
  throw new HarnessError({
    code: 'config',
    message: `The test command (${run}) runs harness test again, without end`,
    hint: 'Name the test runner itself in harness.config.yaml, such as test: vitest run',
  })
}
