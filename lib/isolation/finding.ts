import type { Project } from '../config/project.ts'
import { HarnessError } from '../errors/error.ts'

/** Something that a process was seen to share with other worktrees. */
export interface SocketFinding {
  /** The service whose process it was. */
  service: string
  pid: number
  kind: 'connection' | 'listener'
  /** The port that it connected to, or listens on. */
  port: number
  /** Whether it reached the wrong stack or server, as opposed to one that worktrees merely share. */
  isFault: boolean
  message: string
  hint: string
}

/** Fails if there is a fault among the findings. */
export function requireIsolated(findings: SocketFinding[]): void {
  const [first, ...others] = findings.filter(({ isFault }) => isFault)
  if (!first) return
  const detail = others.map(({ message }) => message)
  throw new HarnessError({ code: 'not-isolated', message: first.message, hint: first.hint, detail })
}

export function sharingHint(port: number, { file = 'harness.config.yaml' }: Project): string {
  return `If all worktrees are meant to share it, add ${port} to shared in ${file}`
}
