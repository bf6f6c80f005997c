import { factsOf, HarnessError } from '../../errors/error.ts'
import type { Lifetime, Resource } from '../../ownership/resources.ts'
import { until } from '../../process/until.ts'
import { docker, type Engine } from './docker.ts'
import { LABEL } from './labels.ts'

/** All that has one label in one engine. */
export interface Labelled extends Resource {
  kind: 'labelled'
  engine: Engine
  /** `name=value`. */
  filter: string
}

export const TYPES = ['container', 'network', 'volume', 'image'] as const
export type Type = (typeof TYPES)[number]

/** Seconds for which a removal is tried again, since another cleanup may be half way through the same one. */
const PATIENCE = 8

export function labelled(
  engine: Engine,
  key: 'nonce' | 'data' | 'builder',
  value: string,
  lifetime: Lifetime,
): Labelled {
  const label = { nonce: 'containers and networks', data: 'volumes and images', builder: 'built images' }[key]
  return { kind: 'labelled', label: `Docker ${label}`, engine, filter: `${LABEL[key]}=${value}`, lifetime }
}

export async function releaseLabelled({ engine, filter }: Labelled): Promise<void> {
  let refusal = ''
  const gone = await until(
    async () => {
      const found = await Promise.all(TYPES.map((type) => list(engine, type, filter)))
      for (const [index, type] of TYPES.entries()) {
        const ids = found[index] ?? []
        if (ids.length > 0)
          await docker([type, 'rm', ...REMOVAL[type], ...ids], { env: engine }).catch(
            (error) => (refusal = factsOf(error).message),
          )
      }
      return found.flat().length === 0
    },
    { timeout: PATIENCE },
  )
  if (!gone) throw new HarnessError({ code: 'docker', message: refusal })
}

const REMOVAL: Record<Type, string[]> = {
  container: ['--force', '--volumes'],
  network: [],
  volume: [],
  image: ['--force'],
}

export async function list(engine: Engine, type: Type, filter: string): Promise<string[]> {
  // A container that the user runs from one of our images inherits its labels, but has no nonce.
  const more = type === 'container' ? ['--filter', `label=${LABEL.nonce}`] : []
  // Without it, stopped containers are left out, and from Docker 29 untagged images too.
  if (type === 'container' || type === 'image') more.push('--all')
  const ids = await docker([type, 'ls', '--quiet', '--filter', `label=${filter}`, ...more], { env: engine })
  return [...new Set(ids.split('\n').filter(Boolean))]
}
