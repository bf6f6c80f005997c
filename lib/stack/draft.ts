import { portKeys } from '../config/names.ts'
import type { Project, Seed } from '../config/project.ts'
import { checkCommands, serviceCommands, stepCommands } from '../env/commands.ts'
import { inheritedVariables } from '../env/inherited.ts'
import {
  beforeStart,
  environmentOf,
  serviceEnvironment,
  stackVariables,
  type VariableInputs,
} from '../env/variables.ts'
import { newNonce } from '../home/nonce.ts'
import { worktreeDir } from '../ownership/folders.ts'
import { preferredPorts, type PortNeeds, type Range } from '../ports/blocks.ts'
import { temporaryRange, worktreeRange } from '../ports/hash.ts'
import { databaseVariablesOf, serverNameOf, storesFor } from '../stores/choose.ts'
import type { Draft } from '../supervisor/plan.ts'
import { rememberedStack } from '../supervisor/record.ts'
import { hostsFor } from '../worktree/host.ts'

/** The draft for a worktree's stack. It keeps its `secret`, so that sign-ins outlive a restart. */
export function worktreeDraft(project: Project, seed: Seed | undefined, secret: string = newSecret()): Draft {
  const { worktree, name } = project
  const [dir, hosts] = [worktreeDir(worktree), hostsFor(worktree, name)]
  return { kind: 'worktree', dir, project, seed, secret, portNeeds: worktreePortNeeds(project), hosts }
}

/** Pinned ports are for the worktree's own stack: a temporary one would collide with it. */
export function temporaryDraft(project: Project, seed: Seed | undefined, dir: string): Draft {
  checkCommands(project, stepCommands(project, seed))
  const portNeeds = portNeedsOf(project, temporaryRange(dir), {})
  return { kind: 'temporary', dir, project, seed, secret: newSecret(), portNeeds, hosts: ['localhost'] }
}

export function worktreePortNeeds(project: Project, worktreeName: string = project.worktree.name): PortNeeds {
  const pins = project.services.flatMap(({ name, port }) => (typeof port === 'number' ? [[name, port]] : []))
  return portNeedsOf(project, worktreeRange(worktreeName, project.name, project.firstPort), Object.fromEntries(pins))
}

/** The inputs for a draft that has not started: every variable has a value, and none is real. */
export function standInInputs(draft: Draft): VariableInputs {
  const storeVariables = Object.fromEntries(databaseVariablesOf(draft.project).map((name) => [name, '1']))
  return beforeStart({ ...draft, storeVariables, numbers: preferredPorts(draft.portNeeds).numbers, host: 'localhost' })
}

/** The inputs for work on a worktree's data without its stack: the ports and secret that it had last, or would get. */
export function stoppedInputs(project: Project, seed: Seed | undefined): VariableInputs {
  const earlier = rememberedStack(worktreeDir(project.worktree))
  const draft = worktreeDraft(project, seed, earlier?.secret)
  const numbers = { ...preferredPorts(draft.portNeeds).numbers, ...earlier?.ports.numbers }
  return { ...draft, numbers, host: earlier?.host ?? draft.hosts[0] ?? 'localhost', storeVariables: {} }
}

/** Finds any fault in `env`, or in a command that is about to run, before a running service is touched. */
export function checkVariables(draft: Draft, services?: string[]): void {
  const { project, seed } = draft
  checkCommands(project, [...stepCommands(project, seed), ...serviceCommands(project, services)])
  const [inputs, inherited] = [standInInputs(draft), inheritedVariables()]
  environmentOf(stackVariables(inputs), inherited)
  for (const service of project.services) {
    if (Object.keys(service.env).length > 0) serviceEnvironment(inputs, inherited, service)
  }
}

function portNeedsOf(project: Project, range: Range, pinned: Record<string, number>): PortNeeds {
  const keys = project.services.flatMap(portKeys).filter((key) => !Object.hasOwn(pinned, key))
  const servers = storesFor(project, undefined).flatMap((store) => serverNameOf(store) ?? [])
  return { range, pinned, keys: [...keys, ...new Set(servers)] }
}

function newSecret(): string {
  return Array.from({ length: 4 }, newNonce).join('')
}
