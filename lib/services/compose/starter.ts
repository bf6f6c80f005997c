import type { ComposeService } from '../../config/project.ts'
import { codeOf, factsOf, HarnessError } from '../../errors/error.ts'
import { expecting } from '../../errors/expected.ts'
import { quoteFailure } from '../../errors/quote.ts'
import type { Launch } from '../../ownership/scope.ts'
import { newQueue } from '../../process/queue.ts'
import type { Variables } from '../../process/shell.ts'
import { DEFAULT_READY_TIMEOUT } from '../ready/wait.ts'
import { docker } from './docker.ts'
import { containerName } from './isolate.ts'

/** What a supervisor is told about its stack's containers. */
export interface ComposePlan {
  project: string
  /** The generated model. */
  file: string
  /** By Compose name. */
  containers: Record<string, ContainerPlan>
}

interface ContainerPlan {
  /** Changes when the container's definition or image does. */
  digest: string
  /** What it depends on: as the stack's services, and by their Compose names. */
  dependsOn: string[]
  after: string[]
  /** Whether it is built from the worktree, or mounts some of it. */
  holdsCode: boolean
}

/**
 * A container's stand-in among the stack's processes: its output is the container's, it ends as the container does,
 * and stopping it stops the container.
 */
const FOLLOW = `trap 'docker stop -t "$2" "$1" >/dev/null; exit 0' TERM
docker logs --follow "$1" & wait $!
exit "$(docker wait "$1" || echo 1)"`

/** Seconds that the engine may take beyond a container's own stop timeout. */
const ENGINE_TIME = 5

export function followContainer(
  service: ComposeService,
  base: Omit<Launch, 'file' | 'args'>,
  plan?: ComposePlan,
): Launch {
  const grace = Math.ceil(service.stop.timeout)
  const args = ['-c', FOLLOW, 'harness-container', containerName(plan?.project ?? '', service.compose), String(grace)]
  const needs = [...service.needs, ...(plan?.containers[service.compose]?.dependsOn ?? [])]
  return { ...base, file: '/bin/sh', args, needs, stop: { signal: 'SIGTERM', timeout: grace + ENGINE_TIME } }
}

/**
 * Starts a stack's containers. Those asked for at the same moment share one `compose up`, and those run one at a
 * time, since two at once would race to create the same network or dependency.
 */
export class ComposeStarter {
  readonly #started = new Set<string>()
  readonly #inOrder = newQueue()
  /** Jobs have batches of their own: `--wait` takes a container's exit for a failure. */
  readonly #open = new Map<boolean, { services: ComposeService[]; done: Promise<void> }>()

  start(service: ComposeService, plan: ComposePlan, env: Variables): Promise<void> {
    const job = service.ready.kind === 'exit'
    let batch = this.#open.get(job)
    if (!batch) {
      const services: ComposeService[] = []
      const done = this.#inOrder(async () => {
        await new Promise(setImmediate)
        this.#open.delete(job)
        return this.#up(services, job, plan, env)
      })
      this.#open.set(job, (batch = { services, done }))
    }
    batch.services.push(service)
    return batch.done
  }

  async #up(services: ComposeService[], job: boolean, plan: ComposePlan, env: Variables): Promise<void> {
    const { project, file, containers } = plan
    const names = services.map(({ compose }) => compose)
    // Compose would start a dependency again that has finished its job.
    const awaited = names.flatMap((name) => containers[name]?.after ?? [])
    const isPrepared = awaited.every((name) => this.#started.has(name) && !names.includes(name))
    // A service that starts again gets a new container, on the same volumes, with a log of its own.
    const used = names.filter((name) => this.#started.has(name)).map((name) => containerName(project, name))
    if (used.length > 0) await docker(['rm', '--force', '--volumes', ...used], { env }).catch(expecting(['docker']))
    for (const name of names) this.#started.add(name)
    const timeout = Math.ceil(Math.max(...services.map(({ readyTimeout = DEFAULT_READY_TIMEOUT }) => readyTimeout)))
    const wait = job ? ['--detach'] : ['--wait', '--wait-timeout', String(timeout)]
    const args = ['compose', '--project-name', project, '--file', file, 'up', '--no-build', '--remove-orphans', ...wait]
    const finished = new RegExp(`container ${project}-(\\S+) exited \\(0\\)`)
    const run = (flags: string[], rest: string[]): Promise<unknown> =>
      docker([...args, ...flags, '--', ...rest], { env, timeout: 0 }).catch(async (error) => {
        if (codeOf(error) !== 'docker') throw error
        const { message } = factsOf(error)
        const done = !message.includes('dependency failed') && finished.exec(message)?.[1]
        if (!done || (flags.length > 0 && !rest.includes(done))) throw await explain(error, project, env)
        // `--wait` takes that for a failure, but it may be a job. All have been started, so the others are only awaited.
        const others = rest.filter((name) => name !== done)
        return others.length > 0 && run(['--no-deps'], others)
      })
    await run(isPrepared ? ['--no-deps'] : [], names)
  }
}

/** Compose names the container at fault, and that container's log holds the cause. */
async function explain(error: unknown, project: string, env: Variables): Promise<HarnessError> {
  const { message, detail } = factsOf(error)
  const [, container = '', name, fault] = new RegExp(`container (${project}-(\\S+)) (.+)`).exec(message) ?? []
  const hint = 'Correct it, then try again'
  if (!name) return new HarnessError({ code: 'service-failed', message, detail, hint })
  const log = await docker(['logs', '--tail', '2000', container], { env, merged: true }).catch(expecting(['docker']))
  const lines = quoteFailure(log?.replace(/("token": ?")[^"]+/g, '$1***') ?? '')
  return new HarnessError({
    code: 'service-failed',
    message: `${name}'s container ${fault} before it was ready`,
    detail: lines,
    hint,
  })
}
