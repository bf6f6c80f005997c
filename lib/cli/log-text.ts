import { setTimeout } from 'node:timers/promises'
import { stripVTControlCharacters } from 'node:util'
import { hidePasswords } from '../errors/secrets.ts'
import type { LogLine, LogReader } from '../stack/logs.ts'
import { out } from './print.ts'

const COLOURS = ['cyan', 'magenta', 'yellow', 'green', 'blue'] as const

export type LogPrinter = (lines: LogLine[]) => Promise<void>

/** Prints labelled lines, or one JSON object a line. It waits for a slow reader instead of piling lines up. */
export function logPrinter(services: string[], json: boolean | undefined): LogPrinter {
  const width = Math.max(0, ...services.map((name) => name.length))
  const format = ({ service, kind, text }: LogLine): string => {
    const colour = out[COLOURS[services.indexOf(service) % COLOURS.length] ?? 'cyan']
    const shown = hidePasswords(out.level > 0 ? text : stripVTControlCharacters(text))
    return `${colour(service.padEnd(width))} ${kind === 'event' ? out.dim(`· ${shown}`) : `${out.dim('│')} ${shown}`}`
  }
  return async (lines) => {
    const text = lines.map((line) => `${json ? JSON.stringify(line) : format(line)}\n`).join('')
    if (text) await new Promise((resolve) => process.stdout.write(text, resolve))
  }
}

/** Prints new lines as they come, for as long as `goOn` says. */
export async function follow(reader: LogReader, print: LogPrinter, goOn: () => boolean): Promise<void> {
  for (let more = true; more;) {
    await setTimeout(100)
    more = goOn()
    await print(reader.read())
  }
}
