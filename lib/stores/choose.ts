import { variablePrefix } from '../config/names.ts'
import { DATABASE, type Database, type Project, type Seed } from '../config/project.ts'
import { files, NO_DATABASE } from './files/engine.ts'
import type { DatabaseEngine, NamedStore } from './store.ts'
import * as listed from './engines.ts'

export type EngineName = keyof typeof listed

export const ENGINES: Record<EngineName, DatabaseEngine> = { ...listed }

/** The stores that hold a seed: the project's databases, or without any the files that the seed's steps write. */
export function storesFor({ databases }: Project, seed: Seed | undefined): NamedStore[] {
  if (databases.length > 0) return databases.map((database) => ({ database, engine: engineOf(database) }))
  return seed?.steps.length ? [{ database: NO_DATABASE, engine: files }] : []
}

/** The config's validation has checked the name. */
export function engineOf({ engine }: Pick<Database, 'engine'>): DatabaseEngine {
  return ENGINES[engine as EngineName]
}

/** The name of a stack's own server for a database, as a service and as a port, if it has one. */
export function serverNameOf({ database, engine }: NamedStore): string | undefined {
  return engine.hasOwnServer(database) ? `_${database.engine}` : undefined
}

/** Puts together those that share a server of the stack's own. The first of each list has it, and the rest are its guests. */
export function byServer<T extends NamedStore>(stores: T[]): [T, ...T[]][] {
  const groups = new Map<unknown, [T, ...T[]]>()
  for (const store of stores) {
    const server = serverNameOf(store) ?? store
    if (!groups.get(server)?.push(store)) groups.set(server, [store])
  }
  return [...groups.values()]
}

/** The variables that lead a program to one database. */
export function variableNamesOf(database: Database): readonly string[] {
  const { variables } = engineOf(database)
  if (database.id === DATABASE) return variables
  return ['URL', variables.includes('DATABASE_PATH') ? 'PATH' : 'PORT'].map((part) => variablePrefix(database.id, part))
}

/** The variables that lead a program to any of the project's databases. */
export function databaseVariablesOf({ databases }: Project): string[] {
  return databases.flatMap(variableNamesOf)
}
