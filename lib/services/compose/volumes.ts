import { HarnessError } from '../../errors/error.ts'
import { runToEnd } from '../../ownership/command.ts'
import { recordResource } from '../../ownership/resources.ts'
import type { Scope } from '../../ownership/scope.ts'
import type { Variables } from '../../process/shell.ts'
import { docker, type Engine } from './docker.ts'
import { ownerLabels } from './labels.ts'
import { labelled, list } from './release.ts'

/** As `docker volume inspect` gives it. */
export interface FoundVolume {
  Name: string
  Driver: string
  Labels: Variables
  Options: Variables | null
}

export interface VolumeTarget {
  engine: Engine
  /** Owns the containers that do the copying. */
  scope: Scope
  /** The Compose project that gets the copies. */
  project: string
  volumeLabels: Variables
}

const COMPOSE = 'com.docker.compose.'

/** Makes an image with nothing in it, so that nothing has to be pulled. */
const IMPORT = 'head -c 1024 /dev/zero | docker import "$@"'
/** sh has no `pipefail`, so each half says so if it fails. */
const COPY = 'test -z "$({ { docker cp "$1" - || echo 1 >&3; } | docker cp - "$2" >&2 || echo 1 >&3; } 3>&1)"'

/** Those with a label that hold data. One with a `device` is in memory, or is mounted read-only. */
export async function volumesOf(engine: Engine, filter: string): Promise<FoundVolume[]> {
  const names = await list(engine, 'volume', filter)
  if (names.length === 0) return []
  const found: FoundVolume[] = JSON.parse(await docker(['volume', 'inspect', ...names], { env: engine }))
  return found.filter(({ Options, Labels }) => !Options?.device && Labels[`${COMPOSE}volume`])
}

/** Copies volumes, with their owners and modes, through containers that are never started. */
export async function copyVolumes(volumes: FoundVolume[], target: VolumeTarget): Promise<void> {
  if (volumes.length === 0) return
  const { engine, scope } = target
  const { nonce } = scope.owner
  for (const { Name } of volumes) await requireUnused(engine, Name)
  const copies = await Promise.all(volumes.map((volume) => createLike(volume, target)))

  // Resources are released in the order of their names, and a volume can't go before its container.
  recordResource(scope.dir, 'containers', labelled(engine, 'nonce', nonce, { nonce }))
  const image = `harness-copy-${nonce}`
  const labels = Object.entries(ownerLabels(scope.owner, 'nonce'))
  const changes = labels.map(([key, value]) => `--change=LABEL ${key}=${JSON.stringify(value)}`)
  await shell(target, IMPORT, [...changes, '-', image])
  const mounting = async (names: string[], mode: string): Promise<string> => {
    const mounts = names.map((name, index) => `--volume=${name}:/volumes/${index}:${mode}`)
    return (await docker(['create', '--network=none', ...mounts, image, 'none'], { env: engine })).trim()
  }
  // The engine locks a container while it reads from it, so one can't serve both ends.
  const [from, to] = [
    await mounting(
      volumes.map(({ Name }) => Name),
      'ro',
    ),
    await mounting(copies, 'rw'),
  ]
  for (const index of volumes.keys()) await shell(target, COPY, [`${from}:/volumes/${index}`, `${to}:/volumes`])
}

async function requireUnused(engine: Engine, volume: string): Promise<void> {
  const user = await docker(['ps', '--format', '{{.Names}}', '--filter', `volume=${volume}`], { env: engine })
  if (!user.trim()) return
  const message = `The container ${user.split('\n')[0]} is using the volume ${volume}, so a copy might not be whole`
  throw new HarnessError({ code: 'busy', message, hint: 'Stop it, then try again' })
}

/** With Compose's own labels, it takes the volume for one that it made. Returns the name. */
async function createLike(volume: FoundVolume, { engine, project, volumeLabels }: VolumeTarget): Promise<string> {
  const key = volume.Labels[`${COMPOSE}volume`]
  const users = Object.fromEntries(Object.entries(volume.Labels).filter(([label]) => !label.startsWith(COMPOSE)))
  const labels = { ...users, ...volumeLabels, [`${COMPOSE}project`]: project, [`${COMPOSE}volume`]: key }
  const flags = (flag: string, values: object): string[] =>
    Object.entries(values).map(([name, value]) => `${flag}=${name}=${value}`)
  const settings = [`--driver=${volume.Driver}`, ...flags('--label', labels), ...flags('--opt', volume.Options ?? {})]
  return (await docker(['volume', 'create', ...settings, `${project}_${key}`], { env: engine })).trim()
}

async function shell({ engine, scope }: VolumeTarget, script: string, args: string[]): Promise<void> {
  const launch = { file: '/bin/sh', args: ['-c', script, 'sh', ...args], cwd: '/', env: engine }
  const { failure, tail } = await runToEnd(scope, launch)
  if (failure) throw new HarnessError({ code: 'docker', message: 'Docker failed to copy a volume', detail: tail })
}
