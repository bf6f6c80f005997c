import { closeSync, openSync } from 'node:fs'
import type { Writable } from 'node:stream'
import { factsOf, HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { withRun } from '../ownership/run.ts'
import { sweepDeadOwners } from '../ownership/sweep/sweep.ts'
import { withLocalBin } from '../process/shell.ts'
import { openProject } from '../setup/open-project.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { differences, readPins } from './approvals/pins.ts'
import { withBlockingOutput } from './blocking.ts'
import { chooseSuite, testScriptCommand, withArguments } from './command.ts'
import { execute } from './execute.ts'
import { judge } from './judge.ts'
import { beginEntry, finishEntry, type Entry } from './last.ts'
import { logReaderOf } from './output/text.ts'
import { spellOut } from './scripts.ts'
import { withTestStack } from './test-stack.ts'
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
    const verdict = await runSuite(worktree, request, { entry, log, progress })
    finishEntry(entry, verdict)
    return verdict
  } catch (error) {
    const { message, hint = null } = factsOf(error)
    finishEntry(entry, redVerdict({ reason: message, hint, ...entry.about }))
    throw error
  } finally {
    closeSync(log)
  }
}

interface Context {
  entry: Entry
  log: number
  progress: Progress
}

async function runSuite(worktree: Worktree, request: TestRequest, { entry, log, progress }: Context): Promise<Verdict> {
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
  const pins = readPins(root)
  const before = pins ? await differences(pins, base) : []

  const outcome = await withRun(
    project,
    (scope) =>
      withTestStack({ project, suite, key, scope, progress }, (variables) => {
        const env = withBlockingOutput({ ...withLocalBin(variables, root, cwd), [TRAIL]: trail })
        const onTick = (line: string): void =>
          progress.waiting(request.echo ? '' : request.live && line ? `the tests: ${line.slice(0, 45)}` : 'the tests')
        onTick('')
        const timeout = request.timeout ?? suite.timeout
        return execute(scope, { command, cwd, env, worktree, timeout, log, echo: request.echo, onTick })
      }),
    progress,
  )

  // Checked again, since a run can rewrite what is pinned, as in updating snapshots.
  const after = pins && outcome.ending.kind !== 'removal' ? await differences(pins, base) : []
  const unapproved = [...new Set([...before, ...after])]
  const scripts = (): string[] => spellOut(command, cwd)
  const trial = { command, scripts, root, outcome, allowEmpty: suite.allowEmpty, unapproved }
  return { ...judge(trial, await logReaderOf(log)), ...entry.about }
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
