import { rmSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import type { Seed } from '../../config/project.ts'
import { factsOf } from '../../errors/error.ts'
import { hidePasswords } from '../../errors/secrets.ts'
import { silent, type Progress } from '../../errors/progress.ts'
import { newNonce } from '../../home/nonce.ts'
import { privateDir } from '../../home/paths.ts'
import { readRecord, writeRecord } from '../../home/records.ts'
import { sweepDeadOwners } from '../../ownership/sweep/sweep.ts'
import { storesAt } from '../../stores/copy.ts'
import { holdOwnHost } from '../../stores/host.ts'
import { completeData } from '../../stores/kept/complete.ts'
import type { Differences } from '../../stores/kept/differences.ts'
import type { CopyRequest } from '../../stores/store.ts'
import { readLive } from '../../supervisor/record.ts'
import type { JobReport } from '../../supervisor/request.ts'
import type { JobInput } from './plan.ts'
import { copyRequestsFor } from './request.ts'

// The job that a supervisor runs to seed or migrate its stack's data. What it prints is the log `_database`.

async function main(input: JobInput): Promise<void> {
  const report: JobReport = { notices: [] }
  const log = (line: string): void => void writeSync(1, `${hidePasswords(line)}\n`)
  const notice = (message: string): void => {
    report.notices.push(message)
    log(message)
  }
  rmSync(input.report, { force: true })
  try {
    report.differences = await run(input, { waiting: log, notice })
  } catch (error) {
    report.error = factsOf(error)
    for (const line of [report.error.message, ...(report.error.detail ?? [])]) log(line)
  }
  writeRecord(input.report, report)
  process.exit(report.error ? 1 : 0)
}

async function run(
  { inputs, nonce, addresses, servers }: JobInput,
  progress: Progress,
): Promise<Differences | undefined> {
  // A job that was ended a moment ago may still have a step at work on the data.
  await sweepDeadOwners(inputs.dir)
  const hold = holdOwnHost()
  const requests = await copyRequestsFor(inputs, { host: hold.scope, progress })
  const scratchRequests = (seed: Seed | undefined): Promise<CopyRequest[]> => {
    const { dir, owner } = hold.scope()
    const runtimeDir = join(dir, 'scratch')
    const place = {
      runtimeDir,
      dataDir: privateDir(runtimeDir, 'data'),
      owner: { dir, lifetime: { nonce: owner.nonce } },
    }
    return copyRequestsFor(
      { ...inputs, seed },
      {
        ...place,
        name: `harness_check_${newNonce()}`,
        host: hold.scope,
        progress: silent,
      },
    )
  }
  const hasLostServer = (): boolean =>
    servers.some((name) => readLive(inputs.dir, nonce)?.services[name]?.state === 'failed')
  return completeData(storesAt(requests, addresses), { hasLostServer, scratchRequests }).finally(hold.release)
}

const input = readRecord<JobInput>(process.argv[2] ?? '')
if (input) void main(input)
else process.exitCode = 1
