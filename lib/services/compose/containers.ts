import { readFileSync, rmSync } from 'node:fs'
import { dirname, join, posix } from 'node:path'
import { requireKnown } from '../../config/choose.ts'
import type { ComposeService } from '../../config/project.ts'
import { newNonce } from '../../home/nonce.ts'
import type { Variables } from '../../process/shell.ts'
import { docker } from './docker.ts'
import { containerName } from './isolate.ts'
import { parseModel, type Model } from './model.ts'
import type { ComposePlan } from './starter.ts'

export interface ContainerMount {
  /** `volume`, `bind` or `tmpfs`. */
  type: string
  /** A volume's name in the Compose files, or a path on this machine. */
  source: string
  target: string
  readOnly: boolean
}

/** What an operator would do to a stack's containers. A `service` is named as in the harness config. */
export interface Containers {
  /** A text file from a volume, named as in the Compose files, through a throwaway read-only container. */
  readFile(volume: string, path: string): Promise<string>
  /** Replaces the service's container with a new one on the same volumes, and resolves when it is ready. */
  recreate(service: string): Promise<void>
  mounts(service: string): Promise<ContainerMount[]>
  /** Runs a command inside, a string under `sh -c`, and returns its stdout. It rejects if the command fails. */
  exec(service: string, command: string | string[]): Promise<string>
}

export interface ContainerContext {
  services: ComposeService[]
  plan: ComposePlan | undefined
  env: Variables
  restart: (service: string) => Promise<void>
}

export function containersOf({ services, plan, env, restart }: ContainerContext): Containers {
  const project = plan?.project ?? ''
  const containerOf = (name: string): string => {
    requireKnown(
      'Compose service',
      [name],
      services.map((service) => service.name),
    )
    return containerName(project, services.find((service) => service.name === name)?.compose ?? '')
  }
  return {
    readFile: (volume, path) => readFromVolume(plan, env, volume, path),
    async recreate(service) {
      containerOf(service)
      await restart(service)
    },
    async mounts(service) {
      const mounts: { Type: string; Name?: string; Source: string; Destination: string; RW: boolean }[] = JSON.parse(
        await docker(['container', 'inspect', '--format', '{{json .Mounts}}', containerOf(service)], { env }),
      )
      return mounts.map(({ Type, Name, Source, Destination, RW }) => ({
        type: Type,
        source: Name?.replace(`${project}_`, '') ?? Source,
        target: Destination,
        readOnly: !RW,
      }))
    },
    async exec(service, command) {
      const words = typeof command === 'string' ? ['sh', '-c', command] : command
      return docker(['exec', containerOf(service), ...words], { env, timeout: 0 })
    },
  }
}

/** The container is made from an image that the stack already has, and never started, so the image needs no shell. */
async function readFromVolume(
  plan: ComposePlan | undefined,
  env: Variables,
  volume: string,
  path: string,
): Promise<string> {
  const model: Model = plan ? parseModel(readFileSync(plan.file, 'utf8')) : { services: {} }
  const users = Object.values(model.services).flatMap((container) =>
    (container.volumes ?? []).flatMap(({ type, source }) => (type === 'volume' && source ? { source, container } : [])),
  )
  requireKnown(
    'volume',
    [volume],
    users.map(({ source }) => source),
  )
  const { image = '', labels = {} } = users.find(({ source }) => source === volume)?.container ?? {}
  const name = model.volumes?.[volume]?.name ?? ''
  // Mounting a volume that doesn't exist would create it, without our labels.
  await docker(['volume', 'inspect', name], { env })
  const ours = Object.entries(labels).flatMap(([key, value]) =>
    key.startsWith('io.harness.') ? ['--label', `${key}=${value}`] : [],
  )
  const id = (
    await docker(['create', ...ours, '--network', 'none', '--volume', `${name}:/volume:ro`, image, 'true'], { env })
  ).trim()
  const copy = join(dirname(plan?.file ?? ''), newNonce())
  try {
    await docker(['cp', '--follow-link', `${id}:${posix.join('/volume', posix.resolve('/', path))}`, copy], { env })
    return readFileSync(copy, 'utf8')
  } finally {
    rmSync(copy, { recursive: true, force: true })
    await docker(['rm', '--force', '--volumes', id], { env })
  }
}
