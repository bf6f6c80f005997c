import { codeOf, factsOf } from '../../errors/error.ts'
import { acceptingAddress, tryConnection } from '../../ports/probe.ts'
import { hasProc, system } from '../../process/system/system.ts'
import { httpStatus, isHealthy } from '../ready/http.ts'
import { ownListener, type Listener } from '../ready/listener.ts'
import { containerAccepts } from '../ready/published.ts'
import type { ServiceStatus } from '../service.ts'

/** A service that was ready, as a client sees it. */
export interface Patient extends Omit<Listener, 'leader'> {
  status: ServiceStatus
  scheme: string
  port?: number
  /** Whether it is a container, on whose port the engine listens for it. */
  published: boolean
}

/** `unknown` is for a service that has no port, or whose port has always left a silent client waiting. */
export type Fault = 'none' | 'unknown' | { what: string; isClosed: boolean }

/** What is wrong with the service's answers at this moment. */
export async function faultOf(patient: Patient): Promise<Fault> {
  const { status, port, scheme, published } = patient
  if (port === undefined || !status.address) return 'unknown'
  const closed = { what: `no longer listens on port ${port}`, isClosed: true }
  const reception = published ? (await containerAccepts(port)) && 'taken' : await tryConnection(status.address, port)
  const isRefused = !reception || reception === 'refused'
  if (isRefused && (published || !(await acceptingAddress(port)))) return closed
  const lost = published || status.foreground ? undefined : await lostPort(patient, port)
  if (lost) return { what: lost, isClosed: false }
  const path = status.check?.http
  if (!path && reception !== 'waiting') return 'none'
  const frozen = { what: `takes no connections on port ${port}`, isClosed: true }
  if (!path) return status.check?.responds || status.foreground ? frozen : 'unknown'
  const code = await httpStatus(path, { port, scheme })
  if (isHealthy(code)) return 'none'
  return { what: code ? `answers GET ${path} with ${code}` : `doesn't answer GET ${path}`, isClosed: false }
}

/** Says so if another program has taken the port. That takes a search only once the first listener has gone. */
async function lostPort(patient: Patient, port: number): Promise<string | undefined> {
  const { pid: leader = 0, check: { listener } = {} } = patient.status
  if (!listener) return undefined
  // On macOS, a look at sockets is a run of lsof.
  if (system.mayBeRunning(listener) && (!hasProc || (await system.listeners([listener.pid], port))?.length))
    return undefined
  try {
    await ownListener({ ...patient, leader }, port)
    return undefined
  } catch (error) {
    if (codeOf(error) !== 'port-taken') throw error
    return `has lost its port: ${factsOf(error).message}`
  }
}
