import { randomBytes } from 'node:crypto'
import { version } from '../../package.json'
import type { Project, Seed } from '../config/project.ts'
import type { PortNeeds } from '../ports/blocks.ts'
import { temporaryRange, worktreeRange } from '../ports/hash.ts'
import { hostsFor } from '../worktree/host.ts'
import { newTemporaryDir, worktreeDir } from '../ownership/folders.ts'
import { portNeedsOf, type Plan } from '../supervisor/plan.ts'

/** The plan for a worktree's stack. `earlier` passes on its secret, so that sign-ins outlive a restart. */
export function worktreePlan(project: Project, seed: Seed | undefined, earlier?: Plan): Plan {
  const { worktree, name } = project
  return {
    ...basePlan(project, seed),
    kind: 'worktree',
    dir: worktreeDir(worktree),
    ports: worktreePortNeeds(project),
    hosts: hostsFor(worktree, name),
    ...(earlier && { secret: earlier.secret }),
  }
}

export function temporaryPlan(project: Project, seed: Seed | undefined): Plan {
  const dir = newTemporaryDir()
  const ports = portNeedsOf(project, temporaryRange(dir), 'temporary')
  return { ...basePlan(project, seed), kind: 'temporary', dir, ports, hosts: ['localhost'] }
}

export function worktreePortNeeds(project: Project, name: string = project.worktree.name): PortNeeds {
  return portNeedsOf(project, worktreeRange(name, project.name, project.firstPort), 'worktree')
}

function basePlan(project: Project, seed: Seed | undefined): Omit<Plan, 'kind' | 'dir' | 'ports' | 'hosts'> {
  return { version, project, seed, secret: randomBytes(32).toString('hex'), databaseVariables: {}, internal: [] }
}
