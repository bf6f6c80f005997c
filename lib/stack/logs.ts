import { closeSync, fstatSync, openSync, readSync } from 'node:fs'
import { basename, join } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'
import { entriesOf } from '../home/paths.ts'
import { logPath, SEPARATOR } from '../services/log-file.ts'

export interface LogLine {
  time: string
  service: string
  kind: keyof typeof SEPARATOR
  text: string
}

/** The services that have a log. */
export function loggedServices(dir: string): string[] {
  return entriesOf(join(dir, 'logs')).flatMap((file) => (file.endsWith('.log') ? basename(file, '.log') : []))
}

/** Reads a stack's logs, merged by time. Each `read` returns the lines written since the one before. */
export class LogReader {
  readonly #dir: string
  readonly #services: string[]
  /** How far each file has been read, by inode, which follows a log through its rotation. */
  #offsets = new Map<number, number>()

  /** With no `services`, it reads those that have a log at each `read`. */
  constructor(dir: string, services: string[] = []) {
    this.#dir = dir
    this.#services = services
  }

  /** With `last`, only that many of the newest lines. */
  read(last: number = Infinity): LogLine[] {
    const offsets = new Map<number, number>()
    const lines = (this.#services.length > 0 ? this.#services : loggedServices(this.#dir)).flatMap((service) => {
      const path = logPath(this.#dir, service)
      const texts = [`${path}.1`, path].flatMap(
        (file) => unless(MISSING, () => this.#unread(file, last, offsets)) ?? [],
      )
      return newest(texts, last).map((text) => parseLine(service, text))
    })
    this.#offsets = offsets
    return newest(lines.sort(byTime), last)
  }

  #unread(path: string, last: number, offsets: Map<number, number>): string[] {
    const file = openSync(path, 'r')
    try {
      const { ino, size } = fstatSync(file)
      const known = this.#offsets.get(ino) ?? 0
      const start = known > size ? 0 : known
      // Reads back from the end, further each time, until it has enough lines.
      for (let reach = 200 * (last + 1); ; reach *= 4) {
        const from = Math.max(start, size - reach)
        const buffer = Buffer.allocUnsafe(size - from)
        const whole = buffer.subarray(0, readSync(file, buffer, { position: from })).lastIndexOf('\n') + 1
        const lines = buffer.toString('utf8', 0, whole).split('\n').slice(0, -1)
        offsets.set(ino, from + whole)
        if (from === start || lines.length > last) return newest(lines, last)
      }
    } finally {
      closeSync(file)
    }
  }
}

export function byTime(one: { time: string }, other: { time: string }): number {
  return Number(one.time > other.time) - Number(one.time < other.time)
}

export function newest<T>(items: T[], count: number): T[] {
  return items.slice(Math.max(0, items.length - count))
}

function parseLine(service: string, line: string): LogLine {
  const space = line.indexOf(' ')
  const kind = line[space + 1] === SEPARATOR.event ? 'event' : 'output'
  return { time: line.slice(0, space), service, kind, text: line.slice(space + 3) }
}
