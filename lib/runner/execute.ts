import { once } from 'node:events'
import { join } from 'node:path'
import type { Writable } from 'node:stream'
import { codeOf, HarnessError } from '../errors/error.ts'
import { unless } from '../errors/expected.ts'
import { UNREADABLE, writeRecord } from '../home/records.ts'
import { endOwner } from '../ownership/cleanup.ts'
import { temporaryDirs } from '../ownership/folders.ts'
import { ownerPath, readOwner } from '../ownership/owner.ts'
import type { Scope } from '../ownership/scope.ts'
import { countdown } from '../process/countdown.ts'
import { exitCodeFor } from '../process/ending.ts'
import { processName } from '../process/name.ts'
import { allEnded, signalAll } from '../process/signal.ts'
import { system } from '../process/system/system.ts'
import { isInPlace } from '../worktree/whereabouts.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { Capture } from './capture.ts'
import type { Invocation } from './command.ts'
import { nodeWrapper, withPreload } from './node-wrapper.ts'
import type { Output } from './output/read.ts'
import { notingPipedCodes, pipedFailureIn, rewritten } from './rewrite.ts'

export interface Execution extends Invocation {
  worktree: Worktree
  /** Seconds. */
  timeout: number
  /** The log's descriptor. */
  log: number
  echo?: Writable
  /** Hears the latest line of output, a few times a second. */
  onTick(line: string): void
}

export type Ending =
  | { kind: 'exit'; code: number }
  | { kind: 'signal' | 'interrupt'; signal: NodeJS.Signals; code: number }
  | { kind: 'timeout'; seconds: number; code: 124 }
  | { kind: 'removal'; code: 1 }

export interface Outcome {
  ending: Ending
  /** Whether the command printed anything once it had been told to stop. */
  answered: boolean
  /** The processes that outlived it, such as `node server.js (pid 4711)`. */
  leaks: string[]
  seconds: number
  /** A failure whose exit code a pipe hid, such as `uvu exited 1`. */
  pipedFailure?: string
}

export type Executed = { outcome: Outcome; output: Output }

const GROUP = 'tests'
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const
/** Seconds for a runner to say where it hung after SIGINT, and then to obey SIGTERM. */
const INTERRUPT_GRACE = 2
const STOP = { signal: 'SIGTERM', timeout: 1 } as const
/** Seconds for helpers that are already on their way out, which are no leak. */
const EXIT_GRACE = 0.1
/** Seconds past the timeout after which another run may end this one. */
const DEADLINE_MARGIN = INTERRUPT_GRACE + STOP.timeout + 2

/** Runs the test command to its end or its timeout, and returns once nothing that it started is left. */
export async function execute(scope: Scope, execution: Execution): Promise<Executed> {
  const { cwd, worktree, timeout } = execution
  const start = process.uptime()
  const capture = new Capture(scope.dir, execution.log, execution.echo)
  const dueIn = (seconds: number): void => setDeadline(scope, Date.now() + (seconds + DEADLINE_MARGIN) * 1000)
  dueIn(timeout)

  let ending: Ending | undefined
  let settle: (ending: Ending) => void
  const ended = new Promise<Ending>((resolve) => (settle = (first) => resolve((ending ??= first))))
  const interrupt = (signal: NodeJS.Signals): void => {
    if (ending) void scope.members(GROUP).then((members) => signalAll(members, 'SIGKILL'))
    settle({ kind: 'interrupt', signal, code: exitCodeFor(signal) })
  }
  for (const signal of SIGNALS) process.on(signal, interrupt)
  const cancelTimeout = countdown(timeout, () => settle({ kind: 'timeout', seconds: timeout, code: 124 }), dueIn)
  const ticker = setInterval(() => execution.onTick(capture.latestLine), 250)

  try {
    const pipedCodes = join(scope.dir, 'piped-codes')
    const wrapper = nodeWrapper(execution.env, capture.writer)
    const { command, env } = rewritten({ ...execution, env: wrapper.env }, scope.dir, (line) =>
      notingPipedCodes(withPreload(line, wrapper.preload), pipedCodes),
    )
    const launch = { file: '/bin/sh', args: ['-c', command], cwd, env, stop: STOP }
    const child = scope.spawn(GROUP, launch, ['ignore', capture.writer, capture.writer])
    const exited = once(child, 'exit').then(([code, signal]) => {
      // The run's processes are ended when its worktree goes, and a runner may answer that by exiting 0.
      if (!isInPlace(worktree)) settle({ kind: 'removal', code: 1 })
      else settle(signal ? { kind: 'signal', signal, code: exitCodeFor(signal) } : { kind: 'exit', code })
    })
    await Promise.race([exited, ended])
    const result = await ended
    const [seconds, bytes] = [process.uptime() - start, capture.bytes]
    const byItself = result.kind === 'exit' || result.kind === 'signal'
    const left = await endProcesses(scope, byItself)
    const leaks = byItself ? left : []
    const output = await capture.finish()
    setDeadline(scope, undefined)
    await endInnerOwners(scope)
    const pipedFailure = pipedFailureIn(pipedCodes)
    return { outcome: { ending: result, answered: capture.bytes > bytes, leaks, seconds, pipedFailure }, output }
  } catch (error) {
    throw codeOf(error) === 'E2BIG' ? tooLarge(execution) : error
  } finally {
    capture.close()
    cancelTimeout()
    clearInterval(ticker)
    for (const signal of SIGNALS) process.off(signal, interrupt)
  }
}

function tooLarge({ command, env }: Execution): HarnessError {
  const variables = Object.entries(env).map(([name, value]) => [`The variable ${name}`, value])
  const parts = [['The command', command], ...variables]
  const [what, text = ''] = parts.toSorted(([, one = ''], [, other = '']) => other.length - one.length)[0] ?? []
  const message = `${what} has ${Buffer.byteLength(text)} bytes, and the system won't start a program with so much`
  return new HarnessError({ code: 'config', message, hint: 'Put the value in a file, and pass its path instead' })
}

/** Returns the names of those that had to be ended. SIGINT goes first, since that is what makes runners say where they were. */
async function endProcesses(scope: Scope, exited: boolean): Promise<string[]> {
  const members = await scope.members(GROUP)
  if (members.length === 0) return []
  if (!exited) signalAll(members, 'SIGINT')
  await allEnded(members, exited ? EXIT_GRACE : INTERRUPT_GRACE)
  const commands = await system.commands(members.map(({ pid }) => pid).filter((pid) => pid > 0))
  const ended = await scope.end([GROUP])
  const nameOf = (pid: number): string => processName(commands?.get(pid) ?? 'a process', pid)
  return ended.map(({ pid }) => (pid < 0 ? `process group ${-pid}` : nameOf(pid)))
}

/** The temporary stacks and runs that the tests started are ending by their own lifelines. This sees them out. */
async function endInnerOwners(scope: Scope): Promise<void> {
  const endings = temporaryDirs().flatMap((dir) => {
    const owner = unless(UNREADABLE, () => readOwner(dir))
    return owner?.within === scope.owner.nonce && !owner.kept ? endOwner(dir, owner) : []
  })
  await Promise.all(endings)
}

/** Only the command is on the clock: a seed may take long to build before it, and a log to read after it. */
function setDeadline({ dir, owner }: Scope, deadline: number | undefined): void {
  unless(['ENOENT'], () => writeRecord(ownerPath(dir), { ...owner, deadline }))
}
