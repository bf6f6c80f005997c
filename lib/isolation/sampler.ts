import type { Found, Member } from '../ownership/find.ts'
import type { Scope } from '../ownership/scope.ts'
import { newQueue } from '../process/queue.ts'
import { latestPid } from '../process/system/proc-sockets.ts'
import { hasProc, system } from '../process/system/system.ts'
import type { TcpSocket } from '../process/system/types.ts'
import { Allowance, paceOf, type Pace, type Watched } from './pace.ts'

/** A socket of an owner's process. */
export interface OwnSocket extends TcpSocket {
  /** Absent for a shared daemon, which works for other programs too. */
  group?: string
  /** The process and its ancestors in the group. A short one may end before its `command` can be read again. */
  lineage: { pid: number; command?: string }[]
}

/** Looks at an owner's sockets soon after any program has opened one, as often as its pace allows. */
export class Sampler {
  readonly #scope: Scope
  readonly #hear: (sockets: OwnSocket[]) => Promise<void>
  readonly #listing = new Allowance()
  readonly #reading = new Allowance()
  readonly #inOrder = newQueue()
  #commands: Map<number, string> | undefined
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
    let readAt = system.socketActivity()
    let listedAt: string | undefined
    let isListOverdue = false
    const wait = ({ pause }: Pace): void => void (this.#timer = setTimeout(tick, pause).unref())
    const tick = (): void => {
      const [timer, pace, now] = [this.#timer, paceNow(), system.socketActivity()]
      const hasMoved = !now || now !== readAt
      // Listing ahead leaves half of the savings for when a socket has been opened.
      const reserve = hasMoved || isListOverdue ? 0 : pace.listsAhead ? pace.savings / 2 : Infinity
      const mayList = !pace.keepsList && this.#listing.isLeft(pace, reserve)
      const latest = mayList && hasProc ? latestPid() : undefined
      const lists = mayList && (!latest || latest !== listedAt)
      if (!this.#reading.isLeft(pace) || !(lists || hasMoved)) return wait(pace)
      if (lists) listedAt = latest
      isListOverdue = !mayList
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
  look(lists: boolean = true): Promise<void> {
    return this.#inOrder(async () => {
      if (lists) await this.#listing.spend(() => this.#list())
      await this.#reading.spend(async () => this.#hear(await this.#read(lists)))
    })
  }

  async #list(): Promise<void> {
    this.#found = await this.#scope.find()
    // Elsewhere this would take a run of ps.
    if (hasProc) this.#commands = await system.commands(this.#found.members.map(({ pid }) => pid))
  }

  async #read(isListNew: boolean): Promise<OwnSocket[]> {
    // A negative pid stands for a whole group, where processes can't be listed.
    const running = this.#found.all.filter((id) => id.pid > 0 && (isListNew || system.mayBeRunning(id)))
    const sockets = await system.sockets(running.map(({ pid }) => pid))
    const members = new Map(this.#found.members.map((member) => [member.pid, member]))
    const lineageOf = (member: Member | undefined): OwnSocket['lineage'] =>
      member
        ? [{ pid: member.pid, command: this.#commands?.get(member.pid) }, ...lineageOf(members.get(member.parent))]
        : []
    return sockets.map((socket) => {
      const member = members.get(socket.pid)
      return { ...socket, group: member?.name, lineage: lineageOf(member) }
    })
  }
}
