import { isDeepStrictEqual } from 'node:util'
import { version } from '../../package.json'
import { requireKnown } from '../config/choose.ts'
import type { Project } from '../config/project.ts'
import { codeOf, HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { endOwner } from '../ownership/cleanup.ts'
import { makeWorktreeDir, runtimeDirs, worktreeDir } from '../ownership/folders.ts'
import { thisProcess } from '../ownership/holder.ts'
import { attachedOwner } from '../ownership/owner.ts'
import { requireChangeable } from '../ownership/sandbox.ts'
import { settleOwner } from '../ownership/settle.ts'
import { changeStack } from '../ownership/stack-lock.ts'
import type { ProcessId } from '../process/system/types.ts'
import { engineId, engineOf } from '../services/compose/docker.ts'
import { openProject } from '../setup/open-project.ts'
import { seedOfData } from '../stores/kept/seed.ts'
import { readLive, rememberedStack } from '../supervisor/record.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { bringUp, type Selection } from './bring-up.ts'
import { checkVariables, worktreeDraft } from './draft.ts'
import { lastProject } from './forecast.ts'
import { Link } from './link.ts'
import type { SupervisorProcess } from './spawn.ts'
import { isEstablished } from './status.ts'
import type { RunningStack } from './view.ts'

export interface UpOptions {
  /** None means all. */
  services?: string[]
  seed?: string
  mode?: string
  /** Gives those services new processes. With none named, it is all that have been asked for. */
  restart?: boolean
  /** On a failure, leaves a stack that was running already. */
  keepOnFailure?: boolean
  /** Leaves a stack that this call starts tied to this process. */
  attach?: boolean
  /** The process that owned the stack which this one replaces, and is to own this one. */
  formerOwner?: ProcessId
  /** A supervisor that was spawned ahead, to use if one is needed. */
  spawned?: SupervisorProcess
}

export interface Up {
  stack: RunningStack
  link: Link
}

/** Brings the worktree's stack to what its config says, starting only what is missing, dead or changed. */
export async function up(worktree: Worktree, options: UpOptions, progress: Progress): Promise<Up> {
  await requireChangeable(worktreeDir(worktree), options.attach ?? false)
  return changeStack(worktreeDir(worktree), progress, async () => {
    const project = await projectInMode(worktree, options.mode, progress)
    try {
      return await upWithLock(project, options, progress)
    } catch (error) {
      // The stack that was there had already begun to stop.
      if (codeOf(error) !== 'unheard') throw error
      return upWithLock(project, options, progress)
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

/** `up`, for a caller that holds the stack's lock. */
export async function upWithLock(project: Project, options: UpOptions, progress: Progress): Promise<Up> {
  requireSomethingToRun(project)
  const dir = makeWorktreeDir(project.worktree)
  const record = rememberedStack(dir)
  const seed = seedOfData(runtimeDirs(dir, project.mode).runtimeDir, project, options.seed)
  const draft = worktreeDraft(project, seed, record?.secret)
  // A running stack's services include the containers that only Compose names.
  const containers = (options.restart && record?.services.filter(({ kind }) => kind === 'compose')) || []
  requireKnown('service', options.services ?? [], [
    ...new Set([...project.services, ...containers].map(({ name }) => name)),
  ])
  checkVariables(draft)
  if (!record && project.database) (await import('./data/left-behind.ts')).mentionLeftData(project, progress)

  const owner = await settleOwner(dir, progress)
  const holder = options.attach ? thisProcess() : (options.formerOwner ?? attachedOwner(dir))
  const live = owner && readLive(dir, owner.nonce)
  const found = record && owner && live && { dir, record, owner, live }
  const running = found && canGoOn(found, project) ? found : undefined
  if (owner && !running) await endOwner(dir, owner)
  const link = running ? new Link(dir, running.owner) : Link.launch(draft, holder, options.spawned)
  try {
    const { stack } = await bringUp(link, draft, selectionOf(project, options, running), progress)
    if (!options.attach) link.keep()
    return { stack, link }
  } catch (error) {
    // A fault in the config is no reason to stop what was running.
    if (link.isOwn || !(options.keepOnFailure || codeOf(error) === 'config')) await link.stop()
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
function canGoOn(stack: RunningStack, { mode, leave, worktree }: Project): boolean {
  const { record, owner, live } = stack
  const isSame = isDeepStrictEqual(
    [live.version, record.mode, owner.leave, owner.root],
    [version, mode, leave, worktree.root],
  )
  const engine = owner.engine && engineId(owner.engine)
  return isSame && (!engine || engine === engineId(engineOf(process.env))) && isEstablished(stack)
}

function selectionOf(
  project: Project,
  { services: named = [], restart }: UpOptions,
  running?: RunningStack,
): Selection {
  const all = project.services.map(({ name }) => name)
  const stateOf = (name: string): string | undefined => running?.live.services[name]?.state
  if (named.length > 0) {
    // A change of ports stops every service, so those that run are asked for too.
    const others = all.filter((name) => stateOf(name) && stateOf(name) !== 'failed')
    return { services: [...named, ...others], restart: restart ? named : [] }
  }
  if (!restart) return { services: all, restart: [] }
  const leftOut = running?.record.services.map(({ name }) => name).filter((name) => !stateOf(name)) ?? []
  const services = all.filter((name) => !leftOut.includes(name))
  return { services, restart: services }
}
