import { newNonce } from '../../home/nonce.ts'
import { countdown } from '../../process/countdown.ts'
import { runProgram } from '../steps/program.ts'
import { readSqlFile } from '../steps/sql-file.ts'
import { timeoutError, type Step } from '../steps/step.ts'
import type { CopyRequest, Target } from '../store.ts'
import type { PostgresAddress } from './address.ts'
import { applyFile } from './apply.ts'
import { administer } from './connect.ts'
import { keptInside } from './schemas.ts'

export function runStep(request: CopyRequest, step: Step, target: Target<PostgresAddress>): Promise<void> {
  if (step.kind === 'sql') return runFile(request, step, target)
  const run = (): Promise<void> => runProgram(request, step, target)
  return target.address.schema ? keptInside(target.address, step.name, run) : run()
}

/** A file may turn `statement_timeout` off, as dumps do, so one that overruns has its session ended from another. */
async function runFile(request: CopyRequest, step: Step, { address, kept }: Target<PostgresAddress>): Promise<void> {
  const { timeout } = request.database
  const session = `harness-${newNonce()}`
  const url = `${address.url}${address.url.includes('?') ? '&' : '?'}application_name=${session}`
  const end = 'SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1'
  let ending: Promise<unknown> | undefined
  const cancel = countdown(timeout, () => {
    ending = Promise.allSettled([administer(address.url, (client) => client.query(end, [session]))])
  })
  try {
    await applyFile({ ...address, url }, readSqlFile(request.project.worktree.root, step.name), kept)
  } catch (error) {
    throw (await ending) ? timeoutError(step, timeout) : error
  } finally {
    cancel()
  }
}
