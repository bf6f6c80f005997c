import { acceptingAddress, authority } from '../../ports/probe.ts'
import type { Probe, Subject } from './probe.ts'

export function httpProbe(path: string, subject: Pick<Subject, 'port' | 'scheme'> & { signal?: AbortSignal }): Probe {
  const { port = 0, scheme, signal } = subject
  let status: number | undefined
  const secure = scheme === 'https'
  const client = secure ? import('node:https') : import('node:http')
  return {
    goal: () => `answer GET ${path} on port ${port} (${status ? `the last status was ${status}` : 'no answer came'})`,
    async passes() {
      const address = await acceptingAddress(port)
      if (!address) return false
      const { get } = await client
      const url = `${secure ? 'https' : 'http'}://${authority(address, port)}${path}`
      // A development certificate is self-signed, and a first request may compile the app.
      const options = { agent: false, rejectUnauthorized: false, timeout: 10_000, signal }
      status = await new Promise<number | undefined>((resolve) => {
        const request = get(url, options, (response) => resolve(response.destroy().statusCode))
        request.on('timeout', () => request.destroy()).on('error', () => resolve(undefined))
      })
      return status !== undefined && status >= 200 && status < 400
    },
  }
}
