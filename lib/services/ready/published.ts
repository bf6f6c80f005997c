import { connect } from 'node:net'
import type { Probe, Subject } from './probe.ts'

/** Milliseconds for which a silent connection must stay open. */
const HOLD = 100

export function publishedProbe({ port = 0 }: Subject): Probe {
  return {
    goal: () => `accept connections on port ${port} (in its container, on 0.0.0.0)`,
    passes: () => containerAccepts(port),
  }
}

/**
 * The engine's proxy accepts on a published port at once, and hangs up if nothing in the container listens. That holds
 * only once the container runs: while its network is being set up, a connection just stalls.
 */
export function containerAccepts(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const settle = (answer: boolean) => (): void => {
      socket.destroy()
      resolve(answer)
    }
    const socket = connect({ host: '127.0.0.1', port }, () => socket.setTimeout(HOLD))
    socket.on('data', settle(true)).on('timeout', settle(true)).on('end', settle(false)).on('error', settle(false))
  })
}
