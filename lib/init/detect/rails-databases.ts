import { basename } from 'node:path'
import { parseDocument } from 'yaml'
import { variablePrefix } from '../../config/names.ts'
import { engineCalled, type Finding, type FoundEngine } from './finding.ts'
import type { Folder } from './folder.ts'

interface Entry {
  adapter?: string
  database?: string
  url?: string
  replica?: boolean
  database_tasks?: boolean
}

/** A URL's scheme outranks the adapter in database.yml, so it must name the same one. */
export function engineOfAdapter(adapter: string = ''): Partial<Pick<FoundEngine, 'engine' | 'railsUrl'>> {
  const { engine, railsUrl } = engineCalled(adapter) ?? {}
  return { engine, railsUrl: railsUrl?.replace(/^\w+/, adapter) }
}

/** Those of database.yml after the first, and the variables by which Rails finds each. It migrates them all at once. */
export function furtherDatabases(folder: Folder): Required<Pick<Finding, 'databases' | 'env'>> {
  const entries = entriesOf(folder)
  const written = entries.filter(([, entry]) => !entry.replica && entry.database_tasks !== false)
  const databases: Finding['databases'] = {}
  const env: Finding['env'] = {}
  for (const [name, entry] of entries) {
    const index = written.findIndex(([other, { database }]) =>
      entry.replica ? database === entry.database : other === name,
    )
    const { engine, railsUrl = '${DATABASE_URL}' } = engineOfAdapter(entry.adapter)
    const id = written[index]?.[0].toLowerCase().replaceAll('_', '-')
    if (!engine || !id) continue
    const variable = /^ENV\.(\w+)$/.exec(entry.url ?? '')?.[1] ?? `${variablePrefix(name)}_DATABASE_URL`
    if (index > 0) databases[id] = { engine }
    const value = index > 0 ? urlOf(variablePrefix(id), railsUrl) : railsUrl
    const isKnown = value === `\${${variable}}` || (index === 0 && /^(PRIMARY_)?DATABASE_URL$/.test(variable))
    if (!isKnown) env[variable] = value
  }
  return { databases, env }
}

/** A further database has only a URL, and a path or a port. */
function urlOf(prefix: string, railsUrl: string): string {
  return railsUrl.includes('DATABASE_PATH') ? railsUrl.replace('DATABASE', prefix) : `\${${prefix}_URL}`
}

/** Rails rewrites its schema files after migrating, so it is given copies, and the worktree stays clean. */
export function prepareCommand(folder: Folder, hasSeveral: boolean): string {
  if (hasSeveral) {
    // `SCHEMA` would be one file for them all.
    const schemas = folder.glob('db/*schema.rb', 'db/*structure.sql').join(' ')
    const script = `Rails.application.load_tasks; ActiveRecord::Tasks::DatabaseTasks.db_dir = ENV["HARNESS_RUNTIME_DIR"]; Rake::Task["db:prepare"].invoke`
    return `${schemas && `cp ${schemas} "$HARNESS_RUNTIME_DIR" && `}bin/rails runner '${script}'`
  }
  const schema = folder.find('db/schema.rb', 'db/structure.sql')
  const copy = `"$HARNESS_RUNTIME_DIR/${basename(schema ?? 'schema.rb')}"`
  return `${schema ? `cp ${schema} ${copy} && ` : ''}SCHEMA=${copy} bin/rails db:prepare`
}

/** The named databases of development and test, the primary first. Of the file's Ruby, only variables' names are kept. */
function entriesOf(folder: Folder): [string, Entry][] {
  const text = folder
    .text('config/database.yml')
    .replace(/<%=.*?ENV(?:\.fetch\(|\[)["'](\w+).*?%>/g, 'ENV.$1')
    .replace(/<%.*?%>/gs, '')
  const document = parseDocument(text, { merge: true, uniqueKeys: false })
  const { development, test } = (document.errors.length === 0 && document.toJS()) || {}
  const isNamed = (all: unknown): boolean => Object.values(all ?? {}).every((entry) => entry?.constructor === Object)
  const entries = Object.entries<Entry>(Object.assign({}, ...[development, test].filter(isNamed)))
  return entries.toSorted(([a], [b]) => Number(b === 'primary') - Number(a === 'primary'))
}
