import { existsSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { isatty } from 'node:tty'
import { factsOf, HarnessError, type ErrorFacts } from '../../errors/error.ts'
import { explainedBySandbox } from '../../ownership/sandbox.ts'
import { withWorkerCopy, type WorkerCopy } from '../../stack/data/worker-copy.ts'
import { sharedHost } from '../../stores/host.ts'
import { answer, errorAnswer } from '../print.ts'
import { withProgress } from '../progress.ts'

const CHECK_MS = 250

export async function run(flags: { seed?: string; mode?: string }): Promise<void> {
  endWhenAbandoned()
  // Ctrl-C reaches the worker too, whose debugger or teardown still needs the data.
  if (!isatty(0)) process.on('SIGINT', () => {})
  try {
    await withProgress((progress) =>
      withWorkerCopy(flags, progress, (copy) => {
        progress.waiting('')
        return serve(copy)
      }),
    )
  } catch (error) {
    answerError(explainedBySandbox(factsOf(error)))
    throw error
  }
}

async function serve(copy: WorkerCopy): Promise<void> {
  answer(JSON.stringify({ env: copy.variables, unset: copy.unset, urls: copy.urls }))
  for await (const line of createInterface({ input: process.stdin })) {
    const [request, ...names] = line.trim().split(/\s+/)
    if (request === 'drop' && names.length === 0) break
    try {
      if (request !== 'reset') throw unknownRequest(line)
      await copy.reset(names)
      answer(JSON.stringify({ reset: true }))
    } catch (error) {
      answerError(factsOf(error))
    }
  }
  process.stdin.destroy()
}

function unknownRequest(line: string): HarnessError {
  const message = `Unknown request ${JSON.stringify(line.slice(0, 80))}`
  return new HarnessError({ code: 'usage', message, hint: 'Send reset or drop' })
}

function answerError(facts: ErrorFacts): void {
  answer(JSON.stringify(errorAnswer(facts)))
}

/**
 * Exits once the parent has ended, or the run that held the copies. Stdin isn't read while the seed is built, and a dead
 * worker's forks may hold it open. All that this process owns ends with it.
 */
function endWhenAbandoned(): void {
  const [parent, host] = [process.ppid, sharedHost()]
  const isNeeded = (): boolean => process.ppid === parent && (!host || existsSync(host.dir))
  setInterval(() => isNeeded() || process.exit(1), CHECK_MS).unref()
}
