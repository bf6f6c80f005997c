import { existsSync, lstatSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { factsOf } from '../../errors/error.ts'
import { MISSING, REFUSED, unless } from '../../errors/expected.ts'
import { silent } from '../../errors/progress.ts'
import { newNonce } from '../../home/nonce.ts'
import { entriesOf, homePath, isHomeWritable, mainHomePath, removeTree } from '../../home/paths.ts'
import { substitutesOf } from '../../home/substitute.ts'
import { currentSandbox, remedyFor } from '../../process/sandbox.ts'
import { isUnlisted } from '../../worktree/removal.ts'
import type { Worktree } from '../../worktree/worktree.ts'
import { contentsOf, endOwner, removeWhole } from '../cleanup.ts'
import { down } from '../down.ts'
import { worktreeOf } from '../folders.ts'
import { isHeld } from '../lifeline.ts'
import { ownerPath, readOwner, type Owner } from '../owner.ts'
import { releaseResources, releaseUntrusted } from '../release.ts'
import { endUnrecorded } from '../settle.ts'
import { changeStack } from '../stack-lock.ts'
import { decide, ofDeadOwner, type Decision, type SweepOptions, type Swept } from './decide.ts'
import { hasData, inspect, isHarnessFolder, isLasting, isOver, isUnfinished, namesOf, ownerFacts } from './inspect.ts'

const DAY = 86_400_000
/** Milliseconds for a run that was paused with the whole machine to wake and move its deadline. */
const WAKING = 1000
/** How many stopped stacks one `up` or `test` looks at, so that hundreds of them don't slow it. */
const SAMPLE = 20

/** Sweeps the folders of stacks and runs. `missing` has the worktrees that went because their repository has. */
export async function sweepHome(options: SweepOptions): Promise<{ swept: Swept[]; missing: Worktree[] }> {
  const missing: Worktree[] = []
  const choose = async (dir: string): Promise<Decision | undefined> => {
    const folder = await inspect(dir, options)
    if (folder.worktree === 'missing' && options.missing) missing.push(...[namesOf(dir).worktree ?? []].flat())
    const decision = decide(folder, { ...options, inSandbox: currentSandbox() !== undefined })
    return decision?.step && !dir.startsWith(`${homePath()}/`) ? readOnly(decision) : decision
  }
  const dirs = [...new Set([mainHomePath(), homePath()])].flatMap(foldersIn)
  const swept = await sweepFolders(dirs, choose, options.dryRun)
  return { swept: [...swept, ...(await sweepSubstitutes(options))], missing }
}

/**
 * The part of a sweep that every `up` and `test` does: dead owners, and the data of worktrees that git has not listed
 * for a day. `except` is a folder that the caller sees to itself.
 */
export function sweepDeadOwners(except?: string): Promise<Swept[]> {
  const choose = async (dir: string): Promise<Decision | undefined> => {
    if (isUnfinished(dir) || (isLasting(dir) && isLongUnlisted(dir))) return decide(await inspect(dir, {}), {})
    const owner = readOwner(dir)
    return ofDeadOwner(owner && ownerFacts(owner))
  }
  const dirs = foldersIn(homePath()).filter((dir) => dir !== except)
  const first = parseInt(newNonce().slice(0, 8), 16)
  const isSampled = (index: number): boolean => (first + index) % dirs.length < SAMPLE
  return sweepFolders(
    dirs.filter((dir, index) => isSampled(index) || existsSync(ownerPath(dir))),
    choose,
  )
}

function foldersIn(home: string): string[] {
  return ['stacks', 'temporary'].flatMap((kind) => entriesOf(join(home, kind)))
}

async function sweepFolders(
  dirs: string[],
  choose: (dir: string) => Promise<Decision | undefined>,
  dryRun: boolean = false,
): Promise<Swept[]> {
  const sweepOne = async (dir: string): Promise<Swept[]> => {
    const entry = { id: basename(dir), name: basename(dir) }
    try {
      if (!isHarnessFolder(dir)) return []
      const judged = readOwner(dir)
      const { step, ...decision } = (await choose(dir)) ?? {}
      // Another command may have cleaned up and started a new stack here meanwhile.
      if (!('action' in decision) || (step && readOwner(dir)?.nonce !== judged?.nonce)) return []
      const { name } = namesOf(dir)
      entry.name =
        isLasting(dir) && !dir.startsWith(mainHomePath('stacks')) ? `the sandboxed test logs of ${name}` : name
      const pending = dryRun || !step ? [] : await STEPS[step](dir, judged)
      if (pending.length === 0) return [{ ...entry, ...decision }]
      return [{ ...entry, action: 'left', reason: `a later sweep will release ${pending.join('; ')}` }]
    } catch (error) {
      const { code, message } = factsOf(error)
      const isLeft = code.startsWith('record-') || code === 'out-of-reach'
      return [{ ...entry, action: isLeft ? 'left' : 'failed', reason: message }]
    }
  }
  return (await Promise.all(dirs.map(sweepOne))).flat()
}

/** Each returns the resources that were out of reach. */
const STEPS: Record<NonNullable<Decision['step']>, (dir: string, owner?: Owner) => Promise<string[]>> = {
  async 'end-owner'(dir, owner) {
    if (owner?.deadline && ownerFacts(owner).liveness === 'alive') {
      await setTimeout(WAKING)
      if (readOwner(dir)?.deadline !== owner.deadline) return []
    }
    return owner ? endOwner(dir, owner) : []
  },
  purge: async (dir) => (mayHaveStack(dir) ? (await down(dir, { purge: true }, silent)).pending : removeOwnerless(dir)),
  'remove-unused'(dir) {
    const remove = async (): Promise<string[]> => (hasData(dir) ? [] : removeOwnerless(dir))
    return mayHaveStack(dir) ? changeStack(dir, silent, remove) : remove()
  },
  async release(dir) {
    await endUnrecorded(dir)
    return releaseResources(dir, (lifetime) => isOver(dir, lifetime))
  },
}

/** In a substitute home, a worktree's folder has only its test runs' logs. */
function mayHaveStack(dir: string): boolean {
  return isLasting(dir) && isHomeWritable()
}

async function removeOwnerless(dir: string): Promise<string[]> {
  await endUnrecorded(dir)
  return existsSync(ownerPath(dir)) ? [] : removeWhole(dir)
}

function readOnly({ reason }: Decision): Decision {
  const sandbox = currentSandbox()
  const cause = sandbox ? `${sandbox.name} doesn't let this command change it` : "its folder can't be written"
  return { action: 'left', reason: `${reason}, but ${cause}`, hint: sandbox && remedyFor(sandbox) }
}

/** Git keeps no date for a removal. It was no later than the last change to git's list, nor than when it was noticed. */
function isLongUnlisted(dir: string): boolean {
  const worktree = worktreeOf(dir)
  if (!worktree?.git || !isUnlisted(worktree)) return false
  const noticed = join(dir, 'unlisted')
  unless(['EEXIST', ...MISSING], () => writeFileSync(noticed, '', { flag: 'wx' }))
  const list = join(worktree.git.commonDir, 'worktrees')
  return [noticed, existsSync(list) ? list : worktree.git.commonDir].some((path) => ageOf(path) > DAY)
}

/** A substitute home holds only logs and what can be built again, and goes whole once nothing runs in it. */
async function sweepSubstitutes({ all, purge, dryRun }: SweepOptions): Promise<Swept[]> {
  const swept: Swept[] = []
  const isInUse = (dir: string): boolean =>
    entriesOf(dir).some((file) => /\.(lifeline|processes)$/.test(file) && isHeld(file))
  for (const home of isHomeWritable() ? substitutesOf(mainHomePath()) : []) {
    const dirs = foldersIn(home)
    const ended = dirs.filter((dir) => !isInUse(dir))
    for (const dir of dryRun ? [] : ended) await releaseUntrusted(dir)
    const isDue = (all === 'global' && purge) || ageOf(join(home, 'temporary')) > DAY
    const isWhole = isDue && ended.length === dirs.length
    const killed = ended.filter((dir) => existsSync(ownerPath(dir)) && !isInUse(dir))
    const doomed = isWhole ? [home] : killed.flatMap(remainsOf)
    if (doomed.length === 0) continue
    const decision: Decision = isWhole
      ? { action: 'removed', reason: 'it held the test runs of sandboxes' }
      : { action: 'cleaned', reason: 'a run was killed with its sandbox' }
    // One sandbox may see another's substitute, and not be allowed to write there.
    const isDone = dryRun || unless(REFUSED, () => doomed.map(removeTree))
    swept.push({ id: basename(home), name: home, ...(isDone ? decision : readOnly(decision)) })
  }
  return swept
}

/** A killed run's data. Its records stay for the next run in a sandbox, which may act on them. A link could lead out of the substitute. */
function remainsOf(dir: string): string[] {
  const isLinked = lstatSync(dirname(dir), { throwIfNoEntry: false })?.isSymbolicLink()
  return !isLinked && !isLasting(dir) && isHarnessFolder(dir) ? contentsOf(dir) : []
}

function ageOf(path: string): number {
  return Date.now() - (lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now())
}
