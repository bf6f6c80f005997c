/** Something that a process was seen to share with other worktrees. */
export interface SocketFinding {
  /** The service whose process it was. */
  service: string
  /** Whether it reached the wrong stack or server, as opposed to one that worktrees merely share. */
  isFault: boolean
  message: string
  hint: string
}
