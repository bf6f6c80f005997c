import type { SocketFinding } from '../isolation/finding.ts'
import type { RunningStack } from './view.ts'

export async function socketsNow({ live }: RunningStack): Promise<SocketFinding[]> {
  return live.sockets ?? []
}
