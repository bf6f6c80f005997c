import { loadProject } from '../config/load.ts'
import type { Project } from '../config/project.ts'
import { expecting } from '../errors/expected.ts'
import { runtimeDirs, worktreeDir } from '../ownership/folders.ts'
import { preferredPorts, type Ports } from '../ports/blocks.ts'
import { predictPorts } from '../ports/claim.ts'
import { seedOfData } from '../stores/kept/seed.ts'
import { neighboursOf, recordOf, rememberedStack, type StackRecord } from '../supervisor/record.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { worktreeDraft, worktreePortNeeds } from './draft.ts'

/** The record that the worktree's stack would have if it started now. Nothing is started or written. */
export async function forecast(worktree: Worktree): Promise<StackRecord> {
  const dir = worktreeDir(worktree)
  const earlier = rememberedStack(dir)
  const project = await lastProject(worktree)
  const draft = worktreeDraft(project, seedOfData(runtimeDirs(dir, project.mode).runtimeDir, project))
  const others = (): number[] => neighboursOf(dir).flatMap(({ ports }) => ports.blocks)
  const ports = await predictPorts(draft.portNeeds, { own: earlier?.ports, others })
  const host =
    draft.hosts.find((choice) => choice === earlier?.host) ??
    draft.hosts.find((choice) => !neighboursOf(dir).some((other) => other.host === choice))
  return recordOf(draft, { ports, host: host ?? 'localhost' })
}

/** The ports that a worktree of this name would prefer. */
export async function portsForName(worktree: Worktree, name: string): Promise<Ports> {
  return preferredPorts(worktreePortNeeds(await loadProject(worktree), name))
}

/** The project in the mode that its stack last ran in, unless that has left the config. */
export async function lastProject(worktree: Worktree, load: typeof loadProject = loadProject): Promise<Project> {
  const mode = rememberedStack(worktreeDir(worktree))?.mode
  return (await load(worktree, mode).catch(expecting(['usage']))) ?? load(worktree)
}
