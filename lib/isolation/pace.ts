import { hasProc } from '../process/system/system.ts'

/** How closely to watch, for a while. Times are in milliseconds. */
export interface Pace {
  /** The age of the watch at which the next pace takes over. */
  until?: number
  /** Between asking whether any socket has been opened, or between looks where the system can't be asked that. */
  pause: number
  /** The part of a core that may go to listing the processes, and again to reading their sockets. */
  share: number
  /** How much unused time each of the two may save up. */
  savings: number
  /** Looks only into the processes that are known already. */
  keepsList?: boolean
  /** Lists the processes as soon as one starts. A listing takes longer than a short connection lasts. */
  listsAhead?: boolean
}

export type Watched = 'step' | 'tests' | 'start' | 'busy stack' | 'idle stack'

const STEADY: Pace = { pause: 100, share: 0.002, savings: 50 }
/** More looks than these two would keep V8 from shrinking the supervisor's heap, which then stays twice as large. */
const JUST_STARTED: Pace = { until: 1500, pause: 1000, share: 0.01, savings: 60 }

const WITH_PROC: Record<Watched, Pace[]> = {
  step: [{ until: 20_000, pause: 4, share: 0.1, savings: 200, listsAhead: true }, STEADY],
  // A command that is over at once pays nothing.
  tests: [
    { ...STEADY, until: 30, pause: 30 },
    { ...STEADY, until: 1500, pause: 4, listsAhead: true },
    { ...STEADY, until: 5000, pause: 20, listsAhead: true },
    STEADY,
  ],
  // A start ends with a look in any case, so a quick one needs no other.
  start: [
    { ...STEADY, until: 500, pause: 500 },
    { ...STEADY, share: 0.02 },
  ],
  'busy stack': [JUST_STARTED, { ...STEADY, pause: 5000 }],
  'idle stack': [JUST_STARTED, { pause: 5000, share: 0.00015, savings: 1, keepsList: true }],
}

/** Each look runs ps and lsof, whose time isn't this process's, so only the pauses limit it. */
const every = (pause: number, until?: number): Pace => ({ until, pause, share: 1, savings: Infinity })
const WITH_TOOLS: Record<Watched, Pace[]> = {
  step: [every(100, 2000), every(500, 20_000), every(5000)],
  tests: [every(400, 2000), every(2000, 10_000), every(5000)],
  start: [every(2000)],
  'busy stack': [every(2000, 5000), every(5000)],
  'idle stack': [every(2000, 5000), every(30_000)],
}

export function paceOf(watched: Watched, age: number): Pace {
  return (hasProc ? WITH_PROC : WITH_TOOLS)[watched].find(({ until = Infinity }) => age < until) ?? STEADY
}

/** Processor time for one kind of work. It accrues at the pace's share, and one piece of work may overdraw it. */
export class Allowance {
  #balance = Infinity
  #countedAt = process.uptime()

  isLeft({ share, savings }: Pace, reserve: number = 0): boolean {
    const now = process.uptime()
    this.#balance = Math.min(savings, this.#balance + (now - this.#countedAt) * 1000 * share)
    this.#countedAt = now
    return this.#balance > reserve
  }

  async spend<T>(work: () => Promise<T>): Promise<T> {
    const before = process.cpuUsage()
    const result = await work()
    const { user, system } = process.cpuUsage(before)
    this.#balance -= (user + system) / 1000
    return result
  }
}
