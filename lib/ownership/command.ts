import { closeSync, openSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa, type ResultPromise } from 'execa'
import { quoteFailure } from '../errors/quote.ts'
import { newNonce } from '../home/nonce.ts'
import { countdown } from '../process/countdown.ts'
import { endingOf } from '../process/ending.ts'
import type { Launch, Scope } from './scope.ts'

export interface Outcome {
  /** Such as `exited with code 1`; absent on success. */
  failure?: string
  timedOut?: boolean
  /** Stdout and stderr together, cut to fit under an error. */
  tail: string[]
}

/** Runs a program to its end under an owner, or for `timeout` seconds, and then ends whatever it left running. */
export async function runToEnd(scope: Scope, launch: Launch, timeout: number = Infinity): Promise<Outcome> {
  const name = `command-${newNonce()}`
  const log = join(scope.dir, `${name}.log`)
  // A file, not a pipe, which a background child would hold open.
  const output = openSync(log, 'a', 0o600)
  const start = (file: string, args: string[], options: object): ResultPromise<{ reject: false }> =>
    execa(file, args, { ...options, extendEnv: false, reject: false })
  const child = scope.spawnWith(start, name, launch, ['ignore', output, output])
  closeSync(output)
  let cancel = (): void => {}
  const late = new Promise<undefined>((resolve) => (cancel = countdown(timeout, () => resolve(undefined))))
  const result = await Promise.race([child, late])
  cancel()
  await scope.end([name])
  const tail = quoteFailure(readFileSync(log, 'utf8'))
  if (!result) return { tail, failure: `timed out after ${timeout}s`, timedOut: true }
  const { failed, exitCode, signal, originalMessage } = result
  if (!failed) return { tail }
  return { tail, failure: signal || exitCode ? endingOf(exitCode, signal) : `could not start (${originalMessage})` }
}
