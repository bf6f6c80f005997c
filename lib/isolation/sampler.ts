import type { Found } from '../ownership/find.ts'
import type { Scope } from '../ownership/scope.ts'
import { system } from '../process/system/system.ts'
import type { TcpSocket } from '../process/system/types.ts'
import { Allowance, paceOf, type Pace, type Watched } from './pace.ts'

/** A socket of an owner's process. `group` is absent for a shared daemon, which works for other programs too. */
export interface OwnSocket extends TcpSocket {
  group?: string
}

/** Looks at an owner's sockets soon after any program has opened one, as often as its pace allows. */
export class Sampler {
  readonly #scope: Scope
  readonly #hear: (sockets: OwnSocket[]) => Promise<void>
  readonly #listing = new Allowance()
  readonly #reading = new Allowance()
  #found: Pick<Found, 'all' | 'members'> = { all: [], members: [] }
  #timer: NodeJS.Timeout | undefined
  #looking: Promise<void> = Promise.resolve()

  constructor(scope: Scope, hear: (sockets: OwnSocket[]) => Promise<void>) {
    this.#scope = scope
    this.#hear = hear
  }

  /** Goes on until `stop`, and keeps no process alive. A look that fails ends it, and `stop` throws the cause. */
  start(watched: () => Watched): void {
    const began = process.uptime()
    const paceNow = (): Pace => paceOf(watched(), (process.uptime() - began) * 1000)
    let listedAt = system.socketActivity()
    let readAt = listedAt
    const wait = ({ pause }: Pace): void => void (this.#timer = setTimeout(tick, pause).unref())
    const tick = (): void => {
      const [timer, pace, now] = [this.#timer, paceNow(), system.socketActivity()]
      const lists = this.#listing.isLeft(pace) && !pace.keepsList && (!now || now !== listedAt)
      const isDue = lists || !now || now !== readAt
      if (!this.#reading.isLeft(pace) || !isDue) return wait(pace)
      if (lists) listedAt = now
      readAt = now
      this.#looking = this.look(lists).then(() => (this.#timer === timer ? wait(pace) : undefined))
      void Promise.allSettled([this.#looking])
    }
    wait(paceNow())
  }

  /** Resolves once the look that is under way has been heard. */
  async stop(): Promise<void> {
    const looking = this.#looking
    clearTimeout(this.#timer)
    this.#timer = undefined
    this.#looking = Promise.resolve()
    await looking
  }

  /** On a crowded machine, listing the processes is most of the cost, so a look may make do with the last list. */
  async look(lists: boolean = true): Promise<void> {
    if (lists) this.#found = await this.#listing.spend(() => this.#scope.find())
    await this.#reading.spend(async () => {
      const { all, members } = this.#found
      // A negative pid stands for a whole group, where processes can't be listed.
      const running = all.filter((id) => id.pid > 0 && (lists || system.mayBeRunning(id)))
      const groups = new Map(members.map(({ pid, name }) => [pid, name]))
      const sockets = await system.sockets(running.map(({ pid }) => pid))
      await this.#hear(sockets.map((socket) => ({ ...socket, group: groups.get(socket.pid) })))
    })
  }
}
