import { withNeeds } from '../config/names.ts'
import type { Progress } from '../errors/progress.ts'
import { makeRuntimeDirs } from '../ownership/folders.ts'
import type { Plan } from '../supervisor/plan.ts'
import type { StackRecord } from '../supervisor/record.ts'
import type { Link } from './link.ts'
import { recordSeed } from './data/seed.ts'

export interface Wishes {
  /** Services to have ready, with all that they need. */
  start: string[]
  /** Services to give new processes. */
  restart: string[]
}

/** A stack part way up: its ports are claimed, and the project's services not yet started. */
export interface Stage {
  /** Changes to it are sent with the next request. */
  readonly plan: Plan
  readonly link: Link
  readonly progress: Progress
  /** The stack's record as of the latest request. */
  record: StackRecord
  /** Has these services ready ahead of the rest. */
  start(names: string[]): Promise<void>
}

/** Takes a supervisor through a start: ports, then the database, then the services. */
export async function bringUp(link: Link, plan: Plan, wishes: Wishes, progress: Progress): Promise<StackRecord> {
  try {
    return await takeThrough(link, plan, wishes, progress)
  } catch (error) {
    throw link.explain(error)
  }
}

async function takeThrough(link: Link, plan: Plan, wishes: Wishes, progress: Progress): Promise<StackRecord> {
  makeRuntimeDirs(plan.dir, plan.project.mode)
  let opening = { restart: wishes.restart, upcoming: wishes.start }
  const send = (start: string[], partial: boolean): Promise<StackRecord> => {
    const request = { plan, ...opening, start, partial }
    opening = { restart: [], upcoming: [] }
    return link.send(request, progress)
  }
  const { project } = plan
  const { database, services } = project
  const containers = services.filter(({ kind }) => kind === 'compose').map(({ name }) => name)
  let companions: string[] = []
  if (database || containers.length > 0) {
    const stage: Stage = {
      plan,
      link,
      progress,
      record: await send([], true),
      async start(names) {
        stage.record = await send([...names, ...companions], true)
      },
    }
    const compose = async (start: string[]): Promise<void> => {
      if (!withNeeds(services, start).some((name) => containers.includes(name))) return
      companions = await (await import('./compose/prepare.ts')).prepareCompose(stage, project, start)
    }
    if (database) {
      await compose(database.needs)
      await (await import('./data/provision.ts')).provisionDatabase(stage)
    }
    // Compose files may use the database's variables, so containers other than its server are resolved only now.
    const alone = containers.every((name) => database?.needs.includes(name))
    if (!alone) await compose([...containers.filter((name) => name in stage.record.services), ...wishes.start])
  }
  recordSeed(plan)
  return send([...plan.internal.map(({ name }) => name), ...wishes.start, ...companions], false)
}
