import { databaseServicesOf, withNeeds } from '../config/names.ts'
import { inheritedVariables } from '../env/inherited.ts'
import type { Progress } from '../errors/progress.ts'
import { makeRuntimeDirs, runtimeDirs } from '../ownership/folders.ts'
import { storesFor } from '../stores/choose.ts'
import { recordSeed } from '../stores/kept/seed.ts'
import type { Draft, Plan } from '../supervisor/plan.ts'
import type { Start } from '../supervisor/request.ts'
import { codeFor, unmatchedIn } from './code/versions.ts'
import { watcherFor } from './code/watcher.ts'
import type { Link } from './link.ts'
import type { Selection } from './selection.ts'
import type { RunningStack } from './view.ts'

export interface Started {
  plan: Plan
  stack: RunningStack
}

/** Makes a draft into a whole plan, and has the supervisor run it. */
export async function bringUp(link: Link, draft: Draft, selection: Selection, progress: Progress): Promise<Started> {
  try {
    const start = await startOf(link, draft, selection, progress)
    const plan = draft.kind === 'worktree' ? await withCode(start.plan) : start.plan
    for (const name of unmatchedIn(plan))
      progress.notice(`services.${name}.inputs matches no file. Its globs start at the worktree's root`)
    return { plan, stack: await link.send({ ...start, plan }, progress) }
  } catch (error) {
    throw link.explain(error)
  }
}

/** A temporary stack is too short-lived for its code to change. */
async function withCode(plan: Plan): Promise<Plan> {
  return { ...plan, code: await codeFor(plan), internal: [...plan.internal, ...watcherFor(plan)] }
}

async function startOf(
  link: Link,
  draft: Draft,
  selection: Selection,
  progress: Progress,
): Promise<Start & Selection & { plan: Plan }> {
  const { dir, project, seed } = draft
  makeRuntimeDirs(dir, project.mode)
  const hasStore = storesFor(project, seed).length > 0
  // Without a store a seed is only a name, for a backend that seeds itself.
  if (!hasStore && draft.kind === 'worktree') recordSeed(runtimeDirs(dir, project.mode).runtimeDir, seed)
  const bare: Plan = { ...draft, inherited: inheritedVariables(), storeVariables: {}, internal: [] }
  const containers = project.services.flatMap(({ kind, name }) => (kind === 'compose' ? name : []))
  if (!hasStore && containers.length === 0) return { kind: 'start', plan: bare, claim: true, ...selection }

  // A database's address and a container's definition hold port numbers, so the ports are claimed first.
  const asked = [...selection.services, ...databaseServicesOf(project)]
  const { record, live } = await link.send({ kind: 'claim', draft, services: asked }, progress)
  const place = { numbers: record.ports.numbers, host: record.host }
  const { restart = [], ...data } = hasStore
    ? await (await import('./data/plan.ts')).planStores(link, { ...bare, ...place }, live, progress)
    : {}

  const wanted = withNeeds(project.services, [...asked, ...containers.filter((name) => name in live.services)])
  const { companions = [], ...compose } = wanted.some((name) => containers.includes(name))
    ? await (
        await import('./compose/plan.ts')
      ).planCompose({ ...bare, ...data, ...place }, link.owner, wanted, progress)
    : {}
  return {
    kind: 'start',
    foreground: selection.foreground,
    plan: { ...bare, ...data, ...compose },
    services: [...selection.services, ...restart, ...companions],
    restart: [...selection.restart, ...restart],
  }
}
