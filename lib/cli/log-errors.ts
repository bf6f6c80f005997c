import { kindOf } from '../errors/condense.ts'
import { ErrorTally, type LoggedError } from '../stack/log-errors.ts'
import type { LogLine, LogReader } from '../stack/logs.ts'
import type { JsonFlag } from './define.ts'
import { follow, logPrinter } from './log-text.ts'
import { answer, duration, narrate, plural } from './print.ts'

/** How many errors are shown unless `--lines` says. */
const SHOWN = 20
/** How many looks at a log that never pauses may pass before its errors are printed. */
const MAX_WAITS = 5

/** `logs --errors`. */
export async function printErrors(
  reader: LogReader,
  root: string,
  wanted: (time: string, text: string) => boolean,
  flags: JsonFlag & { follow?: boolean; lines?: number },
): Promise<void> {
  const tally = new ErrorTally(root, wanted)
  const printed = new Set<string>()
  const print = async (errors: LoggedError[]): Promise<void> => {
    if (flags.json) return errors.forEach((error) => answer(JSON.stringify(error)))
    const services = [...new Set(errors.map(({ service }) => service))]
    await logPrinter(services, false)(errors.flatMap((error) => linesOf(error, printed)))
  }
  const shown = tally.add(reader.read(), flags.lines ?? SHOWN)
  if (flags.lines === undefined && tally.size > SHOWN)
    narrate(`… ${plural(tally.size - SHOWN, 'earlier error')} left out. To see all, add -n ${tally.size}`)
  if (tally.size === 0 && !flags.follow && !flags.json) narrate('No errors found')
  await print(shown)
  if (!flags.follow) return
  // The rest of a trace may be still to come, so lines wait for a pause.
  const waiting: LogLine[][] = []
  const collect = async (lines: LogLine[]): Promise<void> => {
    if (waiting.push(lines) > MAX_WAITS || lines.length === 0) await print(tally.add(waiting.splice(0).flat()))
  }
  await follow(reader, collect, () => true)
}

/** An error that is already on the screen gets only its new count and its first line. */
function linesOf({ time, service, text, count, firstTime }: LoggedError, printed: Set<string>): LogLine[] {
  const age = `${duration(Math.max(0, Date.now() - Date.parse(time)) / 1000)} ago`
  const lines = text.split('\n')
  const id = `${service} ${firstTime} ${kindOf(lines)}`
  const shown = printed.has(id) ? lines.slice(0, 1) : lines
  printed.add(id)
  return [
    { time, service, kind: 'event', text: count === 1 ? `once, ${age}` : `${count} times, last ${age}` },
    ...shown.map((line): LogLine => ({ time, service, kind: 'output', text: line })),
  ]
}
