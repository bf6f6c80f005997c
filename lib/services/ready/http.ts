import { acceptingAddress, authority } from '../../ports/probe.ts'
import type { Probe, Subject } from './probe.ts'

export function httpProbe(path: string, subject: Subject): Probe {
  let status: number | undefined
  const attempt = (): string => (status ? `the last status was ${status}` : 'no answer came')
  return {
    goal: () => `answer GET ${path} on port ${subject.port} (${attempt()})`,
    async passes() {
      const latest = await httpStatus(path, subject)
      status = latest ?? status
      return isHealthy(latest)
    },
  }
}

export function isHealthy(status: number | undefined): boolean {
  return status !== undefined && status >= 200 && status < 400
}

/** The status with which a service answers a GET, if it does. */
export async function httpStatus(
  path: string,
  { port = 0, scheme, signal }: Pick<Subject, 'port' | 'scheme'> & { signal?: AbortSignal },
): Promise<number | undefined> {
  const secure = scheme === 'https'
  const [{ get }, address] = await Promise.all([
    secure ? import('node:https') : import('node:http'),
    acceptingAddress(port),
  ])
  if (!address) return undefined
  const url = `${secure ? 'https' : 'http'}://${authority(address, port)}${path}`
  // A development certificate is self-signed, and a first request may compile the app.
  const options = { agent: false, rejectUnauthorized: false, timeout: 10_000, signal }
  return new Promise((resolve) => {
    const request = get(url, options, (response) => resolve(response.destroy().statusCode))
    request.on('timeout', () => request.destroy()).on('error', () => resolve(undefined))
  })
}
