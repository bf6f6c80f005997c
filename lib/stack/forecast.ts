import { loadProject } from '../config/load.ts'
import type { Project } from '../config/project.ts'
import { expecting } from '../errors/expected.ts'
import { worktreeDir } from '../ownership/folders.ts'
import { liveOwner } from '../ownership/owner.ts'
import { preferredPorts, type Ports } from '../ports/blocks.ts'
import { predictPorts } from '../ports/claim.ts'
import { neighboursOf, rememberedStack, type StackRecord } from '../supervisor/record.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { keptSeed } from './data/seed.ts'
import { worktreePlan, worktreePortNeeds } from './draft.ts'
import { viewOf, type StackView } from './view.ts'

/** The record that the worktree's stack would have if it started now. Nothing is started or written. */
export async function forecast(worktree: Worktree): Promise<StackRecord> {
  const dir = worktreeDir(worktree)
  const earlier = rememberedStack(dir)
  const project = await lastProject(worktree)
  const plan = worktreePlan(project, keptSeed(dir, project.mode) ?? project.seeds[0])
  const others = (): number[] => neighboursOf(dir).flatMap(({ ports }) => ports.blocks)
  const ports = await predictPorts(plan.ports, { own: earlier?.ports, others })
  const host =
    plan.hosts.find((choice) => choice === earlier?.host) ??
    plan.hosts.find((choice) => !neighboursOf(dir).some((other) => other.host === choice))
  const reply = { request: '', notices: [] }
  return { nonce: '', startedAt: 0, plan, ports, host: host ?? 'localhost', services: {}, established: false, reply }
}

export async function stoppedView(worktree: Worktree): Promise<StackView> {
  return viewOf(await forecast(worktree), liveOwner(worktreeDir(worktree)))
}

/** The pure function's ports for a worktree of this name. */
export async function portsForName(worktree: Worktree, name: string): Promise<Ports> {
  return preferredPorts(worktreePortNeeds(await loadProject(worktree), name))
}

/** The project in the mode that its stack last ran in, unless that has left the config. */
export async function lastProject(worktree: Worktree, load: typeof loadProject = loadProject): Promise<Project> {
  const mode = rememberedStack(worktreeDir(worktree))?.plan.project.mode
  return (await load(worktree, mode).catch(expecting(['usage']))) ?? load(worktree)
}
