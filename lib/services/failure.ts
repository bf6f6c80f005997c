import { HarnessError } from '../errors/error.ts'

/** `what` completes the service's name, as in `exited with code 1`. */
export function serviceFailure(name: string, what: string, detail?: string[]): HarnessError {
  const hint = `To see the whole log, run harness logs ${name}`
  return new HarnessError({ code: 'service-failed', message: `${name} ${what}`, detail, hint })
}
