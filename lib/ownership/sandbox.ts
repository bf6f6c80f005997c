import { HarnessError, type ErrorFacts } from '../errors/error.ts'
import { expecting } from '../errors/expected.ts'
import { listen } from '../ports/probe.ts'
import { currentSandbox, remedyFor } from '../process/sandbox.ts'
import { system } from '../process/system/system.ts'
import { isWithinReach } from './holder.ts'
import { liveOwner, type Owner } from './owner.ts'
import { outOfReachError } from './reach.ts'

/** Refuses a change to the worktree's stack that a sandbox rules out. An `attached` stack is known to end with its command. */
export async function requireChangeable(dir: string, attached: boolean): Promise<void> {
  if (!currentSandbox()) return
  const owner = liveOwner(dir)
  if (owner && !isWithinReach(owner)) throw outOfReachError(owner)
  if (!owner && !attached) requireLastingStack()
  await requireLoopback()
}

/** Refuses to start a stack that would be called ready, and then end with the command. */
export function requireLastingStack(): void {
  const sandbox = currentSandbox()
  if (!sandbox) return
  throw new HarnessError({
    code: 'sandbox',
    message: `A stack that starts in ${sandbox.name} would end with this command`,
    hint: remedyFor(sandbox),
  })
}

/** Refuses, before any slow work, to start what would need to listen where a sandbox doesn't allow it. */
export async function requireLoopback(): Promise<void> {
  const sandbox = currentSandbox()
  if (!sandbox || (await allowsLoopback())) return
  throw new HarnessError({
    code: 'sandbox',
    message: `This needs a server on a loopback port, which ${sandbox.name} doesn't allow`,
    hint: remedyFor(sandbox),
  })
}

export async function allowsLoopback(): Promise<boolean> {
  const server = await listen(0).catch(expecting(['EPERM', 'EADDRNOTAVAIL']))
  server?.close()
  return server !== undefined
}

/** Why a running stack's addresses lead nowhere from this process, if they don't. `user` is what needs them. */
export async function whyUnreachable({ network }: Owner, user?: string): Promise<ErrorFacts | undefined> {
  const sandbox = currentSandbox()
  const isElsewhere = network !== undefined && network !== system.namespace('net')
  if (!isElsewhere && (!sandbox || (await allowsLoopback()))) return undefined
  return {
    code: sandbox ? 'sandbox' : 'out-of-reach',
    message: `This stack is running, but its addresses can't be reached from ${sandbox?.name ?? 'here: it has a network of its own'}`,
    hint: sandbox
      ? remedyFor(sandbox, user)
      : `Run ${user ?? 'this command'} in the container or sandbox that started it`,
  }
}

export async function requireReachable(owner: Owner): Promise<void> {
  const facts = await whyUnreachable(owner)
  if (facts) throw new HarnessError(facts)
}

/** In a sandbox, a refusal by the system is the sandbox's doing, and no change of paths or permissions is the cure. */
export function explainedBySandbox(facts: ErrorFacts): ErrorFacts {
  const sandbox = currentSandbox()
  if (!sandbox || !(facts.code === 'no-engine' || /\b(EROFS|EACCES|EPERM)\b/.test(facts.message))) return facts
  return { ...facts, code: 'sandbox', message: `${facts.message} (in ${sandbox.name})`, hint: remedyFor(sandbox) }
}
