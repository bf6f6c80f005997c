import { closeSync, openSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { quoteFailure } from '../errors/quote.ts'
import { endingOf } from '../process/ending.ts'
import { newNonce } from './owner.ts'
import type { Launch, Scope } from './scope.ts'

export interface Outcome {
  /** Such as `exited with code 1`; absent on success. */
  failure?: string
  /** Stdout and stderr together, cut to fit under an error. */
  tail: string[]
}

/** Runs a program to its end under an owner, and then ends whatever it left running. */
export async function runToEnd(scope: Scope, { file, args, cwd, env, uid, gid, stop }: Launch): Promise<Outcome> {
  const name = `command-${newNonce()}`
  const log = join(scope.dir, `${name}.log`)
  // A file, not a pipe, which a background child would hold open.
  const output = openSync(log, 'a', 0o600) as 1
  const child = execa(file, args, {
    cwd,
    uid,
    gid,
    env: { ...env, ...scope.markFor(name) },
    extendEnv: false,
    detached: true,
    reject: false,
    stdio: ['ignore', output, output],
  })
  closeSync(output)
  scope.adopt(name, child, stop)
  const { failed, exitCode, signal, originalMessage } = await child
  await scope.end([name])
  const tail = quoteFailure(readFileSync(log, 'utf8'))
  if (!failed) return { tail }
  return { tail, failure: signal || exitCode ? endingOf(exitCode, signal) : `could not start (${originalMessage})` }
}
