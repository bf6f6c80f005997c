import { withNeeds } from '../config/names.ts'
import { inheritedVariables } from '../env/inherited.ts'
import type { Progress } from '../errors/progress.ts'
import { makeRuntimeDirs, runtimeDirs } from '../ownership/folders.ts'
import { storeFor } from '../stores/choose.ts'
import { recordSeed } from '../stores/kept/seed.ts'
import type { Draft, Plan } from '../supervisor/plan.ts'
import type { Link } from './link.ts'
import type { RunningStack } from './view.ts'

export interface Selection {
  /** Services to have ready, with all that they need. */
  services: string[]
  /** Services to give new processes. */
  restart: string[]
}

export interface Started {
  plan: Plan
  stack: RunningStack
}

/** Makes a draft into a whole plan, and has the supervisor run it. */
export async function bringUp(link: Link, draft: Draft, selection: Selection, progress: Progress): Promise<Started> {
  try {
    const { plan, ...request } = await completeDraft(link, draft, selection, progress)
    return { plan, stack: await link.send({ kind: 'start', plan, ...request }, progress) }
  } catch (error) {
    throw link.explain(error)
  }
}

async function completeDraft(
  link: Link,
  draft: Draft,
  { services, restart }: Selection,
  progress: Progress,
): Promise<Selection & { plan: Plan; claim: boolean }> {
  const { dir, project, seed } = draft
  makeRuntimeDirs(dir, project.mode)
  const store = storeFor(project, seed)
  if (!store && draft.kind === 'worktree') recordSeed(runtimeDirs(dir, project.mode).runtimeDir, seed)
  const bare: Plan = { ...draft, inherited: inheritedVariables(), storeVariables: {}, internal: [] }
  const containers = project.services.flatMap(({ kind, name }) => (kind === 'compose' ? name : []))
  if (!store && containers.length === 0) return { plan: bare, services, restart, claim: true }

  // A database's address and a container's definition hold port numbers, so the ports are claimed first.
  const server = project.database?.needs ?? []
  const { record, live } = await link.send({ kind: 'claim', draft, services: [...services, ...server] }, progress)
  const place = { numbers: record.ports.numbers, host: record.host }
  const data =
    store && (await (await import('./data/plan.ts')).planStore(link, { ...bare, ...place }, store, live, progress))
  const withStore: Plan = { ...bare, ...data?.plan }
  const [asked, renewed] = [
    [...services, ...(data?.restart ?? [])],
    [...restart, ...(data?.restart ?? [])],
  ]

  const wanted = withNeeds(project.services, [
    ...asked,
    ...server,
    ...containers.filter((name) => name in live.services),
  ])
  if (!wanted.some((name) => containers.includes(name)))
    return { plan: withStore, services: asked, restart: renewed, claim: false }
  const { planCompose } = await import('./compose/plan.ts')
  const { companions, ...compose } = await planCompose({ ...withStore, ...place }, link.owner, wanted, progress)
  return { plan: { ...withStore, ...compose }, services: [...asked, ...companions], restart: renewed, claim: false }
}
