import type { ComposeService } from '../../config/project.ts'
import { codeOf, factsOf, HarnessError } from '../../errors/error.ts'
import { expecting } from '../../errors/expected.ts'
import { quoteFailure } from '../../errors/quote.ts'
import type { Launch } from '../../ownership/scope.ts'
import { newQueue } from '../../process/queue.ts'
import type { Variables } from '../../process/shell.ts'
import { until } from '../../process/until.ts'
import { DEFAULT_READY_TIMEOUT } from '../ready/wait.ts'
import { docker, dockerError } from './docker.ts'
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
    await docker([...args, ...(isPrepared ? ['--no-deps'] : []), '--', ...names], { env, timeout: 0 })
      .catch((error) => {
        // `--wait` gives up when a container exits 0, though that may be a job's success. All have been started by then.
        if (!/^Docker failed: container \S+ exited \(0\)/.test(factsOf(error).message)) throw error
        return awaitHealth(
          names.map((name) => containerName(project, name)),
          env,
          timeout,
        )
      })
      .catch(async (error) => {
        throw codeOf(error) === 'docker' ? await explain(error, project, env) : error
      })
  }
}

/** Waits as `--wait` does, but takes an exit with code 0 for success, and starts nothing. */
async function awaitHealth(containers: string[], env: Variables, timeout: number): Promise<void> {
  const format =
    '{{if not .State.Running}}exited ({{.State.ExitCode}}){{else if .State.Health}}is {{.State.Health.Status}}{{end}}'
  const look = async (): Promise<boolean> => {
    const states = (await docker(['container', 'inspect', '--format', format, ...containers], { env })).split('\n')
    const failed = states.findIndex((state) => /exited \([^0]|unhealthy/.test(state))
    if (failed >= 0) throw dockerError([`container ${containers[failed]} ${states[failed]}`])
    return !states.includes('is starting')
  }
  if (!(await until(look, { timeout }))) throw dockerError([`its containers were not healthy within ${timeout}s`])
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
