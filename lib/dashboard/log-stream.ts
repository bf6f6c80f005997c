import type { ServerResponse } from 'node:http'
import { setTimeout } from 'node:timers/promises'
import { LogReader } from '../stack/logs.ts'
import { stackIn } from '../stack/status.ts'
import { maskFor } from './secrets.ts'

const INTERVAL = 400
/** The most lines that one update sends. The rest of a burst is skipped, and the page says so. */
const LINES_AT_ONCE = 300

/** Sends a stack's newest lines as server-sent events, until the browser leaves. No `services` means all. */
export async function streamLogs(response: ServerResponse, dir: string, services: string[]): Promise<void> {
  const reader = new LogReader(dir, services)
  response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders()
  for (; !response.closed; await setTimeout(INTERVAL)) {
    const read = response.writableNeedDrain ? [] : reader.read(LINES_AT_ONCE + 1)
    if (read.length === 0) continue
    // Read the stack's record after the lines, so that it lists every secret that they can hold.
    const stack = stackIn(dir)
    if (!stack) continue
    const mask = await maskFor(stack)
    const lines = read.slice(-LINES_AT_ONCE).map((line) => ({ ...line, text: mask(line.text) }))
    response.write(`data: ${JSON.stringify({ skipped: read.length > lines.length, lines })}\n\n`)
  }
}
