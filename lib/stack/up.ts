import { isDeepStrictEqual } from 'node:util'
import { version } from '../../package.json'
import { requireKnown } from '../config/choose.ts'
import type { Project } from '../config/project.ts'
import { codeOf, factsOf, HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { hidePasswords, Secrets } from '../errors/secrets.ts'
import { endOwner } from '../ownership/cleanup.ts'
import { makeWorktreeDir, runtimeDirs, worktreeDir } from '../ownership/folders.ts'
import { thisProcess } from '../ownership/holder.ts'
import { attachedOwner, liveOwner } from '../ownership/owner.ts'
import { requireChangeable } from '../ownership/sandbox.ts'
import { settleOwner } from '../ownership/settle.ts'
import { changeStack } from '../ownership/stack-lock.ts'
import type { ProcessId } from '../process/system/types.ts'
import { engineId, engineOf } from '../services/compose/docker.ts'
import { openProject } from '../setup/open-project.ts'
import { seedOfData } from '../stores/kept/seed.ts'
import { setCause } from '../supervisor/cause.ts'
import { readLive, rememberedStack } from '../supervisor/record.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { bringUp, type Started } from './bring-up.ts'
import { setMarker } from './checkpoints/saved.ts'
import { settleSwap } from './checkpoints/swap.ts'
import { checkVariables, worktreeDraft } from './draft.ts'
import { lastProject } from './forecast.ts'
import { checkedNow, requireBuilt } from './health.ts'
import { Link } from './link.ts'
import { databaseNames, selectionOf, type Part } from './selection.ts'
import type { SupervisorProcess } from './spawn.ts'
import { isEstablished, stackIn } from './status.ts'
import { withHealthOf, type RunningStack } from './view.ts'

/** A shorter value would mask ordinary words. */
const MIN_SECRET = 8

export interface UpOptions extends Part {
  seed?: string
  mode?: string
  /** Leaves a stack that this call starts tied to this process. */
  attach?: boolean
  /** The process that owned the stack which this one replaces, and is to own this one. */
  formerOwner?: ProcessId
  /** A supervisor that was spawned ahead, to use if one is needed. */
  spawned?: SupervisorProcess
}

export interface Up extends Started {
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
  settleSwap(dir, project.mode)
  const record = rememberedStack(dir)
  const { runtimeDir } = runtimeDirs(dir, project.mode)
  const seed = seedOfData(runtimeDir, project, options.seed)
  const draft = worktreeDraft(project, seed, record?.secret)
  // A running stack's services include the containers that only Compose names.
  const containers = (liveOwner(dir) && record?.services.filter(({ kind }) => kind === 'compose')) || []
  const known = [...project.services, ...containers].map(({ name }) => name)
  requireKnown('service', options.services ?? [], [
    ...new Set([...known, ...(options.restart ? [] : databaseNames(project.databases.map(({ id }) => id)))]),
  ])
  checkVariables(draft, options.services?.length ? options.services : undefined)
  if (!record && project.databases.length > 0)
    (await import('./data/left-behind.ts')).mentionLeftData(project, progress)

  const owner = await settleOwner(dir, progress)
  const holder = options.attach ? thisProcess() : (options.formerOwner ?? attachedOwner(dir))
  const live = owner && readLive(dir, owner.nonce)
  const found = record && owner && live && { dir, record, owner, live }
  const running = found && canGoOn(found, project) ? await checkedFor(options, found, progress) : undefined
  if (owner && !running) await endOwner(dir, owner)
  const link = running ? new Link(dir, running.owner) : Link.launch(draft, holder, options.spawned)
  try {
    const began = Date.now()
    const { plan, stack } = await bringUp(link, draft, selectionOf(project, options, running), progress)
    await requireBuilt(stack, began)
    setMarker(runtimeDir, 'unfinished', false)
    if (!options.attach) link.keep()
    return { plan, stack: withHealthOf(running, stack), link }
  } catch (error) {
    // What was running before stays, unless it has had to give up its ports.
    if (link.isOwn || !isEstablished(stackIn(dir) ?? {})) {
      await link.stop()
      noteFailedStart(dir, project, error)
    }
    throw error
  }
}

/** Checks the services that are not about to be restarted anyway. */
async function checkedFor(part: Part, stack: RunningStack, progress: Progress): Promise<RunningStack> {
  const { services = [], restart, renew = [] } = part
  if (restart && services.length === 0) return stack
  progress.waiting('the services to answer')
  return checkedNow(stack, { awaitReloads: true, except: [...renew, ...(restart ? services : [])] })
}

export function requireSomethingToRun({ services, databases, file, worktree }: Project): void {
  if (services.length > 0 || databases.length > 0) return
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

/** A start that was cut short on purpose has no cause. The cause outlasts the stack, and so holds no env file's value. */
function noteFailedStart(dir: string, { fileVariables }: Project, error: unknown): void {
  if (codeOf(error) === 'interrupted') return
  const secrets = new Secrets()
  secrets.add(Object.values(fileVariables), MIN_SECRET)
  setCause(dir, `its start failed: ${secrets.mask(hidePasswords(factsOf(error).message))}`)
}
