import type { Scope } from '../ownership/scope.ts'
import type { Connections } from './connections.ts'
import { requireIsolated, type SocketFinding } from './finding.ts'
import type { Client } from './judge.ts'
import type { Watched } from './pace.ts'
import { Sampler } from './sampler.ts'

/** Runs `work`, and gives the faults that the run's processes were seen to make meanwhile. */
export async function watchRun<T>(
  scope: Scope,
  watched: Watched,
  client: Client,
  work: () => Promise<T>,
): Promise<[result: T, faults: SocketFinding[]]> {
  const faults = new Map<number, SocketFinding>()
  let connections: Connections | undefined
  const sampler = new Sampler(scope, async (sockets) => {
    if (sockets.length === 0) return
    connections ??= new (await import('./connections.ts')).Connections(scope.owner, () => client)
    for (const finding of await connections.judge(sockets.filter(({ peer = 0 }) => !faults.has(peer)))) {
      if (finding.isFault) faults.set(finding.port, finding)
    }
  })
  sampler.start(() => watched)
  const result = await work().finally(() => sampler.stop())
  return [result, [...faults.values()]]
}

/** Runs a step, and fails if it reached the wrong stack or server, whatever else became of it. */
export async function watchStep<T>(scope: Scope, client: Client, work: () => Promise<T>): Promise<T> {
  const [result, faults] = await watchRun(scope, 'step', client, work)
  requireIsolated(faults)
  return result
}
