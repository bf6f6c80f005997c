import { isDeepStrictEqual } from 'node:util'
import { version } from '../../package.json'
import { requireKnown } from '../config/choose.ts'
import type { Project } from '../config/project.ts'
import { codeOf, HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { endOwner } from '../ownership/cleanup.ts'
import { makeWorktreeDir, worktreeDir } from '../ownership/folders.ts'
import { thisProcess } from '../ownership/holder.ts'
import { attachedOwner } from '../ownership/owner.ts'
import { settleOwner } from '../ownership/settle.ts'
import { changeStack } from '../ownership/stack-lock.ts'
import type { ProcessId } from '../process/system/types.ts'
import { openProject } from '../setup/open-project.ts'
import { rememberedStack, type StackRecord } from '../supervisor/record.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { bringUp, type Wishes } from './bring-up.ts'
import { seedOfData } from './data/seed.ts'
import { worktreePlan } from './draft.ts'
import { lastProject } from './forecast.ts'
import { Link } from './link.ts'
import { checkVariables } from './provisional.ts'
import type { SupervisorProcess } from './spawn.ts'

export interface UpOptions {
  /** None means all. */
  services?: string[]
  seed?: string
  mode?: string
  /** Gives those services new processes. With none named, it is all that have been asked for. */
  restart?: boolean
  /** On a failure, leaves a stack that was running already. */
  sparing?: boolean
  /** Leaves a stack that this call starts tied to this process. */
  attach?: boolean
  /** The process that owned the stack which this one replaces. */
  heir?: ProcessId
  /** A supervisor that was spawned ahead, to use if one is needed. */
  spawned?: SupervisorProcess
}

export interface Up {
  record: StackRecord
  link: Link
}

/** Brings the worktree's stack to what its config says, starting only what is missing, dead or changed. */
export function up(worktree: Worktree, options: UpOptions, progress: Progress): Promise<Up> {
  return changeStack(worktreeDir(worktree), progress, async () => {
    const project = await projectInMode(worktree, options.mode, progress)
    try {
      return await upInTurn(project, options, progress)
    } catch (error) {
      // The stack that was there had already begun to stop.
      if (codeOf(error) !== 'unheard') throw error
      return upInTurn(project, options, progress)
    }
  })
}

/** The project in the mode asked for, or else in the one that its stack last ran in. */
export async function projectInMode(
  worktree: Worktree,
  mode: string | undefined,
  progress: Progress,
): Promise<Project> {
  if (mode !== undefined) return openProject(worktree, mode, progress)
  return lastProject(worktree, (_, last) => openProject(worktree, last, progress))
}

/** `up`, for a caller that has the stack's turn. */
export async function upInTurn(project: Project, options: UpOptions, progress: Progress): Promise<Up> {
  requireSomethingToRun(project)
  const dir = makeWorktreeDir(project.worktree)
  const earlier = rememberedStack(dir)
  const plan = worktreePlan(project, seedOfData(dir, project, options.seed), earlier?.plan)
  // A running stack's services include the containers that only Compose names.
  const containers = (options.restart && earlier?.plan.project.services.filter(({ kind }) => kind === 'compose')) || []
  const known = [...project.services, ...containers].map(({ name }) => name)
  requireKnown('service', options.services ?? [], [...new Set(known)])
  checkVariables(plan)

  let owner = await settleOwner(dir, progress)
  const holder = options.attach ? thisProcess() : (options.heir ?? attachedOwner(dir))
  const running = owner && earlier?.nonce === owner.nonce ? earlier : undefined
  if (owner && !(running && canGoOn(running, project))) {
    await endOwner(dir, owner)
    owner = undefined
  }
  if (owner && running && project.database) {
    Object.assign(plan, { databaseVariables: running.plan.databaseVariables, internal: running.plan.internal })
  }
  const link = owner ? new Link(dir, owner) : Link.launch(plan, holder, options.spawned)
  try {
    const record = await bringUp(link, plan, wishesOf(project, options, owner && running), progress)
    if (!options.attach) link.keep()
    return { record, link }
  } catch (error) {
    // A fault in the config is no reason to stop what was running.
    if (link.isOwn || !(options.sparing || codeOf(error) === 'config')) await link.stop()
    throw error
  }
}

export function requireSomethingToRun({ services, database, file, worktree }: Project): void {
  if (services.length > 0 || database) return
  throw new HarnessError({
    code: 'config',
    message: file ? `${file} has no services` : `There is no harness config or Procfile in ${worktree.root}`,
    hint: file ? 'Add one, such as services: { web: npm run dev }' : 'To write a config, run harness init',
  })
}

/** A supervisor's owner record and guardian are fixed at its start, and one that never got going is about to end. */
function canGoOn({ plan, established, stopping }: StackRecord, project: Project): boolean {
  const fixed = ({ mode, leave, worktree }: Project): unknown => [mode, leave, worktree.root]
  return established && !stopping && plan.version === version && isDeepStrictEqual(fixed(plan.project), fixed(project))
}

function wishesOf({ services }: Project, { services: named = [], restart }: UpOptions, running?: StackRecord): Wishes {
  const all = services.map(({ name }) => name)
  const stateOf = (name: string): string | undefined => running?.services[name]?.state
  if (named.length > 0) {
    // A change of ports stops every service, so those that run are asked for too.
    const others = all.filter((name) => stateOf(name) && stateOf(name) !== 'failed')
    return { start: [...named, ...others], restart: restart ? named : [] }
  }
  if (!restart) return { start: all, restart: [] }
  const leftOut = running?.plan.project.services.map(({ name }) => name).filter((name) => !stateOf(name)) ?? []
  const start = all.filter((name) => !leftOut.includes(name))
  return { start, restart: start }
}
