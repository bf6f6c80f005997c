import { setImmediate } from 'node:timers/promises'
import type { Project } from '../../config/project.ts'
import { recipeOf } from '../../stores/steps/recipe.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import type { Hold } from './host.ts'
import { dropAbandoned, ThrowawayDatabase, type Wish } from './throwaway.ts'
import { holdFor } from './wish.ts'

/** Nothing if making it failed: whoever wants it makes their own, and gets that error. */
type Spare = Promise<ThrowawayDatabase | undefined>

/** By seed. A seed that has been asked for only once is listed without a spare. */
const shelves = new WeakMap<Project, Map<string | undefined, Spare | undefined>>()

/** A database for `wish`. From the second time that a seed is asked for, the next one is made ahead. */
export async function takeDatabase(wish: Wish, hold: Hold): Promise<ThrowawayDatabase> {
  const shelf = shelves.get(wish.project) ?? new Map<string | undefined, Spare | undefined>()
  shelves.set(wish.project, shelf)
  const name = wish.seed?.name
  const [isRepeat, waiting] = [shelf.has(name), shelf.get(name)]
  shelf.set(name, undefined)
  if (!isRepeat) await dropAbandoned(hold.scope())
  let database = await waiting
  if (!database?.isFrom(hold.scope(), recipeOf({ ...wish, inherited: inheritedVariables }).key)) {
    await database?.drop()
    database = await ThrowawayDatabase.open(wish, hold)
  }
  if (isRepeat && !shelf.get(name))
    shelf.set(
      name,
      makeSpare(wish).catch(() => undefined),
    )
  return database
}

/** It holds the host only while it is being made, and then ends with it. */
async function makeSpare(wish: Wish): Spare {
  const hold = holdFor(wish)
  try {
    await setImmediate()
    return await ThrowawayDatabase.open(wish, hold)
  } finally {
    await hold.release()
  }
}
