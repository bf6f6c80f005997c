import { createInterface } from 'node:readline'
import { err, narrate } from '../print.ts'

const PROMPT = 'manual> '

/** The tester's lines, until the input ends, Ctrl-C is pressed at the prompt, or `signal` aborts. Tab completes `names`. */
export function typedLines(signal: AbortSignal, names: string[]): AsyncGenerator<string> {
  return process.stdin.isTTY ? fromTerminal(signal, names) : fromPipe(signal)
}

/** Each line has a reader of its own, so that in between the terminal is free for a program such as psql. */
async function* fromTerminal(signal: AbortSignal, names: string[]): AsyncGenerator<string> {
  const history: string[] = []
  const completer = (start: string): [string[], string] => [names.filter((name) => name.startsWith(start)), start]
  while (!signal.aborted) {
    const reader = createInterface({ input: process.stdin, output: process.stderr, history, completer, signal })
    const lines: string[] = []
    // Pasted text brings several lines at once.
    reader.on('line', (line) => lines.push(line) === 1 && setImmediate(() => reader.close()))
    reader.setPrompt(err.bold(PROMPT))
    reader.prompt()
    // The only error here is that the terminal has closed.
    await new Promise((resolve) => reader.once('close', resolve).on('error', resolve))
    if (lines.length === 0) return narrate('')
    for (const line of lines) if (!signal.aborted) yield line
  }
}

async function* fromPipe(signal: AbortSignal): AsyncGenerator<string> {
  try {
    if (signal.aborted) return
    for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity, signal })) {
      if (signal.aborted) return
      if (line.trim()) narrate(`${PROMPT}${line.trim()}`)
      yield line
    }
  } finally {
    process.stdin.destroy()
  }
}
