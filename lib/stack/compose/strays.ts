import { existsSync } from 'node:fs'
import { factsOf } from '../../errors/error.ts'
import { expecting, unless } from '../../errors/expected.ts'
import { entriesOf, homePath } from '../../home/paths.ts'
import { readRecord, UNREADABLE } from '../../home/records.ts'
import { worktreeDir } from '../../ownership/folders.ts'
import { livenessOf } from '../../ownership/holder.ts'
import type { Owner } from '../../ownership/owner.ts'
import type { SweepOptions, Swept } from '../../ownership/sweep/decide.ts'
import type { Variables } from '../../process/shell.ts'
import { docker, engineOf, type Engine } from '../../services/compose/docker.ts'
import { LABEL } from '../../services/compose/labels.ts'
import { labelled, list, releaseLabelled, TYPES, type Labelled } from '../../services/compose/release.ts'
import { wasRemoved } from '../../worktree/removal.ts'
import { sameRepository } from '../../worktree/whereabouts.ts'
import type { Worktree } from '../../worktree/worktree.ts'

/** Sweeps, by their labels alone, the containers, networks, volumes and images that have lost their runtime directory. */
export async function sweepStrays(options: SweepOptions): Promise<Swept[]> {
  const remembered = entriesOf(homePath('engines'))
    .flatMap((file) => unless(UNREADABLE, () => readRecord<{ engine: Engine }>(file, ['engine'])) ?? [])
    .map(({ engine }) => engine)
  const swept: Swept[] = []
  for (const engine of remembered.length === 0 && options.usesCompose ? [engineOf(process.env)] : remembered) {
    // Whatever is recorded in an engine that is down has been reported with its stack.
    for (const stray of (await straysIn(engine, options).catch(expecting(['no-engine', 'no-docker']))) ?? []) {
      const entry = { id: stray.filter, name: stray.label }
      try {
        if (!options.dryRun) await releaseLabelled(stray)
        swept.push({ ...entry, action: 'cleaned', reason: 'they had outlived their stack' })
      } catch (error) {
        swept.push({ ...entry, action: 'failed', reason: factsOf(error).message })
      }
    }
  }
  return swept
}

async function straysIn(engine: Engine, options: SweepOptions): Promise<Labelled[]> {
  const strays = new Map<string, Labelled>()
  for (const labels of await labelsIn(engine)) {
    const stray = await strayOf(engine, labels, options)
    if (stray) strays.set(stray.filter, stray)
  }
  return [...strays.values()]
}

async function strayOf(engine: Engine, labels: Variables, { all, purge }: SweepOptions): Promise<Labelled | undefined> {
  const { [LABEL.owner]: ownerText, [LABEL.data]: data, [LABEL.worktree]: worktreeText } = labels
  if (ownerText) {
    const owner: Owner = JSON.parse(ownerText)
    const { nonce } = owner
    return livenessOf(owner) === 'dead'
      ? labelled(engine, labels[LABEL.nonce] ? 'nonce' : 'builder', nonce, { nonce })
      : undefined
  }
  if (!data || !worktreeText) return undefined
  const worktree: Worktree = JSON.parse(worktreeText)
  if (existsSync(worktreeDir(worktree))) return undefined
  const purged = purge && all && (all === 'global' || sameRepository(all, worktree))
  return purged || (await wasRemoved(worktree)) ? labelled(engine, 'data', data, { mode: '' }) : undefined
}

/** The labels of everything that this `HARNESS_HOME` made, containers first. */
async function labelsIn(engine: Engine): Promise<Variables[]> {
  const perType = TYPES.map(async (type): Promise<Variables[]> => {
    const ids = await list(engine, type, `${LABEL.home}=${homePath()}`)
    if (ids.length === 0) return []
    // One that has gone since it was listed fails the whole call; a later sweep sees the rest.
    const text = await docker([type, 'inspect', ...ids], { env: engine }).catch(expecting(['docker']))
    const items: { Labels?: Variables; Config?: { Labels?: Variables } }[] = JSON.parse(text ?? '[]')
    return items.map((item) => item.Labels ?? item.Config?.Labels ?? {})
  })
  return (await Promise.all(perType)).flat()
}
