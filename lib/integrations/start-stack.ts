import type { Service } from '../config/project.ts'
import { inheritedVariables } from '../env/inherited.ts'
import { ownVariables } from '../env/variables.ts'
import { silent } from '../errors/progress.ts'
import { runtimeDirs } from '../ownership/folders.ts'
import type { Variables } from '../process/shell.ts'
import { containersOf, type Containers } from '../services/compose/containers.ts'
import { composeServices } from '../services/compose/model.ts'
import { openProject } from '../setup/open-project.ts'
import { spawnSupervisor } from '../stack/spawn.ts'
import { TemporaryStack } from '../stack/temporary.ts'
import { requireSomethingToRun } from '../stack/up.ts'
import type { ServiceView } from '../stack/view.ts'
import { findWorktree } from '../worktree/worktree.ts'

export interface StackOptions {
  /** Default: the first in the config. */
  seed?: string
  /** Default: `local`. */
  mode?: string
  /** A folder in the worktree whose config to use. Default: the current one. */
  cwd?: string
  /** The services to start, with all that they need. Default: all. */
  services?: string[]
  /** Lets the stack outlive this process, until `stop` or `harness sweep --all`. */
  keep?: boolean
}

export interface Stack extends AsyncDisposable {
  readonly seed: string | null
  /** The browser address of the service named `web`, or else of the last with a port. Empty if none has one. */
  readonly webUrl: string
  /** The address of the service with a ready event, or else `api`, or else the first with a port. */
  readonly backendUrl: string
  readonly runtimeDir: string
  readonly credentialDir: string
  /** The token in the backend's ready event. */
  readonly signInToken: string | null
  /** The stack's variables, as `harness env` would print them. */
  readonly env: Variables
  readonly services: Record<string, ServiceView>
  readonly databaseUrl: string | null
  /** Each database's URL, by its name in the config. */
  readonly databases: Record<string, string>
  /** Helpers for Compose services. */
  readonly containers: Containers
  /** Gives the named services, or all, new processes on the same data and ports. */
  restart(...services: string[]): Promise<void>
  /** Ends the processes and deletes the data. */
  stop(): Promise<void>
}

/** Starts a stack of this process's own, on a fresh copy of a seed. It ends with the process, however that ends. */
export async function startStack({ cwd, mode, ...options }: StackOptions = {}): Promise<Stack> {
  const spawned = spawnSupervisor()
  try {
    const project = await openProject(findWorktree(cwd), mode, silent)
    requireSomethingToRun(project)
    return handleOf(await TemporaryStack.start(project, { ...options, spawned }, silent))
  } catch (error) {
    spawned.stdin.destroy()
    throw error
  }
}

/** The public face of a temporary stack. What can change with a restart is read afresh. */
export function handleOf(stack: TemporaryStack): Stack {
  const { view, plan } = stack
  const { project, dir } = plan
  const { runtimeDir, credentialDir } = runtimeDirs(dir, project.mode)
  return {
    seed: view.seed,
    runtimeDir,
    credentialDir,
    databaseUrl: view.databaseUrl,
    databases: view.databases,
    containers: containersOf({
      services: composeServices(project),
      plan: plan.compose,
      env: inheritedVariables(),
      restart: (service) => stack.restart([service]),
    }),
    get webUrl() {
      return stack.view.browserUrl ?? ''
    },
    get backendUrl() {
      return stack.view.services[backendService(project.services)?.name ?? '']?.url ?? ''
    },
    get signInToken() {
      return stack.token ?? null
    },
    get env() {
      return ownVariables(stack.environment())
    },
    get services() {
      return stack.view.services
    },
    restart: (...services) => stack.restart(services.length > 0 ? services : undefined),
    stop: () => stack.stop(),
    [Symbol.asyncDispose]: () => stack.stop(),
  }
}

/** The service that programs call: the one with a ready event, or else `api`, or else the first with a port. */
function backendService(services: Service[]): Service | undefined {
  const listening = services.filter(({ port }) => port !== 'none')
  return (
    listening.find(({ ready }) => ready.kind === 'event') ??
    listening.find(({ name }) => name === 'api') ??
    listening[0]
  )
}
