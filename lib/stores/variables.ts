import { variablePrefix } from '../config/names.ts'
import { DATABASE, type EnvTemplate } from '../config/project.ts'
import type { OpenStore } from './store.ts'

/** The variables that lead to these stores. Only `database` gets all of its engine's. Null unsets an inherited one. */
export function variablesOf(stores: OpenStore[]): EnvTemplate {
  return Object.assign({}, ...stores.map(variablesOfOne))
}

function variablesOfOne({ request: { database, store }, address }: OpenStore): EnvTemplate {
  const own = store.variablesOf(address)
  const { DATABASE_URL: url, DATABASE_PATH: path } = own
  if (database.id === DATABASE || !url) return own
  const name = (part: string): string => variablePrefix(database.id, part)
  return { [name('URL')]: url, ...(path ? { [name('PATH')]: path } : { [name('PORT')]: new URL(url).port }) }
}
