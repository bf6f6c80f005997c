import type { Database, Project, Seed } from '../config/project.ts'
import { files, NO_DATABASE } from './files/engine.ts'
import type { DatabaseEngine, Engine } from './store.ts'
import * as listed from './engines.ts'

export type EngineName = keyof typeof listed

export const ENGINES: Record<EngineName, DatabaseEngine> = { ...listed }

/** A store as the config describes it. Its name tells its record from the others in a runtime directory. */
export interface NamedStore {
  name: string
  database: Database
  engine: Engine
}

/** The store that holds a seed: the project's database, or without one the files that the seed's steps write. */
export function storeFor({ database }: Project, seed: Seed | undefined): NamedStore | undefined {
  if (database) return { name: 'database', database, engine: engineOf(database) }
  return seed?.steps.length ? { name: 'files', database: NO_DATABASE, engine: files } : undefined
}

/** The config's validation has checked the name. */
export function engineOf({ engine }: Pick<Database, 'engine'>): DatabaseEngine {
  return ENGINES[engine as EngineName]
}

/** The variables that lead a program to the project's database. */
export function databaseVariablesOf({ database }: Project): readonly string[] {
  return database ? engineOf(database).variables : []
}
