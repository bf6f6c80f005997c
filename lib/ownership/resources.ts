import { rmSync } from 'node:fs'
import { basename, join } from 'node:path'
import { unless } from '../errors/expected.ts'
import { entriesOf, privateDir } from '../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'

/** How long a resource lasts: as long as one start (a container), or as long as one mode's data (a volume), by its id. */
export type Lifetime = { nonce: string } | { mode: string; data?: string }

/**
 * Something that is neither a process nor a file in the owner's folder. It is recorded before it is made, and the
 * record stays until it has been released. release.ts finds how to release each kind.
 */
export interface Resource {
  kind: string
  /** For people, such as `database harness_1f3a on 127.0.0.1:5432`. */
  label: string
  lifetime: Lifetime
  /** Whether its server has only a few of them, so that fewer checkpoints are kept. */
  isScarce?: boolean
}

/** `name` is a file name, unique within the owner's folder. */
export function recordResource<T extends Resource>(dir: string, name: string, resource: T): void {
  writeRecord(join(privateDir(dir, 'resources'), `${name}.json`), resource)
}

export function forgetResource(dir: string, name: string): void {
  rmSync(join(dir, 'resources', `${name}.json`), { force: true })
}

export function recordedResources(dir: string): [name: string, resource: Resource][] {
  return entriesOf(join(dir, 'resources'))
    .filter((file) => file.endsWith('.json'))
    .flatMap((file) => {
      const resource = unless(UNREADABLE, () => readRecord<Resource>(file, ['kind', 'label', 'lifetime']))
      return resource ? [[basename(file, '.json'), resource]] : []
    })
}
