import type { Project, Service } from '../config/project.ts'
import { BLOCK_SIZE, type Ports } from '../ports/blocks.ts'
import { processName } from '../process/name.ts'
import type { Listener } from '../process/system/types.ts'
import { sharingHint, type SocketFinding } from './finding.ts'

/** From here up, Linux hands out ports to programs that ask for any. macOS starts higher. */
export const FIRST_RANDOM = 32_768
/** Those of Delve, the JVM, debugpy, Chrome, Node and its workers, and rdbg. */
const DEBUGGERS = [2345, 5005, 5678, 9222, 9229, 9230, 9231, 9232, 12_345]

/** Whether a port is outside the stack's own, and not excused. */
export function isOutside(port: number, { shared }: Project, { blocks, numbers }: Ports): boolean {
  const isInBlock = blocks.some((first) => port >= first && port < first + BLOCK_SIZE)
  return !isInBlock && ![...Object.values(numbers), ...shared, ...DEBUGGERS].includes(port)
}

/** The finding for a listener outside the stack's ports, if every worktree would take the same port. */
export function fixedListener(
  { pid, port }: Listener,
  command: string,
  service: Service,
  project: Project,
): SocketFinding | undefined {
  // A dev server may pass a random port to its helper, so arguments count only in a service without a port.
  const stated = JSON.stringify([service, project.env, project.fileVariables, service.port === 'none' && command])
  if (port >= FIRST_RANDOM && !new RegExp(`\\b${port}\\b`).test(stated)) return undefined
  const { name } = service
  const fix =
    service.port === 'none'
      ? `Remove port: false from services.${name}, and have it listen on $PORT`
      : `Name a further port under services.${name}.ports, and have it listen on that`
  return {
    service: name,
    pid,
    kind: 'listener',
    port,
    isFault: false,
    message: `${name} listens on the fixed port ${port}, in ${processName(command, pid)}, so worktrees will clash on it`,
    hint: `${fix}. ${sharingHint(port, project)}`,
  }
}
