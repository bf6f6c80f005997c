import { HarnessError } from '../errors/error.ts'
import { currentSandbox, remedyFor } from '../process/sandbox.ts'
import { isSameBoot, isLocal, type Holder } from './holder.ts'

/** Where a holder is that this process can't signal, in words that follow "runs". */
export function placeOf(holder: Holder): string {
  const sandbox = currentSandbox()
  if (!isSameBoot(holder)) return `on another machine (${holder.host})`
  if (sandbox) return `outside ${sandbox.name}`
  return isLocal(holder) ? 'out of reach of this command' : `in another container or sandbox (${holder.host})`
}

/** For a stack that is known to have processes which this one can't end. `--force` is never the answer to that. */
export function outOfReachError(holder: Holder, subject: string = 'This stack runs'): HarnessError {
  const sandbox = currentSandbox()
  return new HarnessError({
    code: 'out-of-reach',
    message: `${subject} ${placeOf(holder)}, and can't be changed from here`,
    hint: sandbox ? remedyFor(sandbox) : 'Run this command there, or wait until that has ended',
  })
}

export function unknownOwnerError(owner: Holder): HarnessError {
  const sandbox = currentSandbox()
  return new HarnessError({
    code: 'owner-unknown',
    message: `This stack belongs to pid ${owner.pid} ${placeOf(owner)}, which may still be running`,
    hint: sandbox ? remedyFor(sandbox) : 'Stop it from there. If that is gone for good, run harness down --force',
  })
}
