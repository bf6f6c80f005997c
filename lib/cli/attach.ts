import { HarnessError } from '../errors/error.ts'
import { endOwner } from '../ownership/cleanup.ts'
import { findMembers } from '../ownership/find.ts'
import { recordedGroups } from '../ownership/groups.ts'
import { liveOwner, type Owner } from '../ownership/owner.ts'
import { changerOf } from '../ownership/stack-lock.ts'
import { useStack } from '../ownership/users.ts'
import { signalAll } from '../process/signal.ts'
import { loggedServices, LogReader } from '../stack/logs.ts'
import type { Up } from '../stack/up.ts'
import { follow, logPrinter } from './log-text.ts'
import { narrate } from './print.ts'

/**
 * Streams a stack's logs until it stops or this process is told to. A stack that `start` began ends with it, and so
 * does one that a `reset` puts in its place.
 */
export async function attach(dir: string, start: () => Promise<Up>, json: boolean | undefined): Promise<void> {
  const reader = new LogReader(dir)
  reader.read(0)
  const { link } = await start()
  let stopping: Promise<unknown> | undefined
  let over = false
  const interrupt = (): void => {
    const owner = liveOwner(dir)
    if (owner?.pid !== process.pid) over = true
    else if (stopping) void killNow(dir, owner)
    else {
      if (process.stderr.isTTY) narrate('Stopping. Press Ctrl-C again to kill.')
      stopping = endOwner(dir, owner).finally(() => (over = true))
    }
  }
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, interrupt)
  const goOn = (): boolean => !over && Boolean(changerOf(dir) ?? liveOwner(dir))
  await useStack(dir, 'harness up --attach', () => follow(reader, logPrinter(loggedServices(dir), json), goOn))
  await stopping
  if (over || !link.isOwn) return
  await link.stop()
  if (!link.wasKilled) return
  const message = "The stack's supervisor was killed, so its services have been stopped"
  throw new HarnessError({ code: 'interrupted', message, hint: 'To start it again, run harness up' })
}

async function killNow(dir: string, owner: Owner): Promise<void> {
  const { members } = await findMembers({ owner, groups: recordedGroups(dir, owner.nonce, true) })
  signalAll(members, 'SIGKILL')
}
