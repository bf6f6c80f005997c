import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import { homePath } from '../home/paths.ts'
import { liveOwner } from '../ownership/owner.ts'
import { openRun, type Run } from '../ownership/run.ts'
import { Scope } from '../ownership/scope.ts'

// A host is the owner of what temporary stacks and databases share: throwaway clusters, and snapshots that a later
// command must not reuse. It is the test run, for all its workers, or else a run of this process's own.

/** Names the folder of the test run that this process is part of. */
export const HOST_VARIABLE = 'HARNESS_TEST_RUN'

/** Long enough to bridge the gap between two tests. */
const LINGER_MS = 3000

export interface Hold {
  /** Opens the host if this is its first use. */
  scope: () => Scope
  release: () => Promise<void>
}

/** It ends with its last user, or a little later in a process that keeps coming back. It keeps no process alive. */
class OwnHost {
  #run: Run | undefined
  readonly endings: (() => Promise<void>)[] = []
  #holds = 0
  #opened = 0
  #timer: NodeJS.Timeout | undefined

  hold(): Hold {
    let released: Promise<void> | undefined
    this.#holds++
    clearTimeout(this.#timer)
    return { scope: () => this.#open().scope, release: () => (released ??= this.#release()) }
  }

  #open(): Run {
    if (this.#run && existsSync(this.#run.scope.dir)) return this.#run
    this.#closeSoon()
    this.#opened++
    return (this.#run = openRun())
  }

  async #release(): Promise<void> {
    if (--this.#holds > 0) return
    if (this.#opened > 1) this.#timer = setTimeout(() => this.#closeSoon(), LINGER_MS).unref()
    else await this.#close()
  }

  /** If this cleanup fails, the guardian is not dismissed, and tries again when this process ends. */
  #closeSoon(): void {
    void Promise.allSettled([this.#close()])
  }

  async #close(): Promise<void> {
    const run = this.#run
    this.#run = undefined
    await Promise.all([run?.close(), ...this.endings.splice(0).map((ending) => ending())])
  }
}

const ownHosts = new Map<string, OwnHost>()
let shared: Scope | undefined

/** This process's own host, even inside a test run. */
export function holdOwnHost(): Hold {
  const host = ownHosts.get(homePath()) ?? new OwnHost()
  ownHosts.set(homePath(), host)
  return host.hold()
}

/** Has something that isn't in the scope of that host, while it is held, end with it. */
export function atEndOfOwnHost(ending: () => Promise<void>): void {
  ownHosts.get(homePath())?.endings.push(ending)
}

/** The test run's host if there is one, and else this process's. */
export function holdHost(): Hold {
  const scope = sharedHost()
  return scope ? { scope: () => scope, release: async () => {} } : holdOwnHost()
}

export function sharedHost(): Scope | undefined {
  const dir = process.env[HOST_VARIABLE]
  const owner = dir && dirname(dir) === homePath('temporary') && liveOwner(dir)
  if (!owner) return undefined
  return (shared = shared?.dir === dir ? shared : new Scope(dir, owner))
}

/** Makes `scope` the host of this process, and of all that it starts, while `work` runs. */
export async function asHost<T>(scope: Scope, work: () => Promise<T>): Promise<T> {
  const earlier = process.env[HOST_VARIABLE]
  process.env[HOST_VARIABLE] = scope.dir
  shared = scope
  try {
    return await work()
  } finally {
    if (earlier === undefined) delete process.env[HOST_VARIABLE]
    else process.env[HOST_VARIABLE] = earlier
  }
}
