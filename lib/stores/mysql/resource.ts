import { existsSync, readFileSync, statSync, utimesSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { entriesOf, homePath, privateDir, removeTree } from '../../home/paths.ts'
import { replaceFile } from '../../home/replace-file.ts'
import { programPath } from '../../installation.ts'
import { recordResource, type Resource } from '../../ownership/resources.ts'
import { digest } from '../../worktree/identity.ts'
import { isTemporary } from '../existing.ts'
import type { Address, CopyRequest } from '../store.ts'
import { databaseIn, serverName } from './address.ts'

declare const BUILD_ID: string

const MONTH = 30 * 24 * 3600 * 1000

/** A database of harness's on an existing server. Its name holds a digest or a nonce that is its owner's alone. */
export interface DatabaseResource extends Resource, Address {
  kind: 'mysql-database'
  temporary: boolean
  /** A copy of the program that drops it. */
  dropper: string
}

/** Returns the record's name. */
export function recordDatabase({ dir, lifetime }: CopyRequest['owner'], { url }: Address): string {
  const label = `database ${databaseIn(url)} on ${serverName(url)}`
  const name = `${databaseIn(url)}-${digest(label, 6)}`
  const rest = { temporary: isTemporary(dir), dropper: installDropper() }
  recordResource<DatabaseResource>(dir, name, { kind: 'mysql-database', label, lifetime, url, ...rest })
  return name
}

/** A cleanup has to work after node_modules is deleted, and the driver is too large to be part of it. */
function installDropper(): string {
  const dir = homePath('cache', `mysql-${BUILD_ID}`)
  const dropper = join(dir, 'mysql-drop.js')
  privateDir(dir, 'vendor')
  utimesSync(dir, new Date(), new Date())
  // If a record still names one of these, the next sweep uses its own.
  for (const other of entriesOf(dirname(dir)).filter((path) => basename(path).startsWith('mysql-')))
    if (Date.now() - (statSync(other, { throwIfNoEntry: false })?.mtimeMs ?? 0) > MONTH) removeTree(other)
  if (existsSync(dropper)) return dropper
  replaceFile(join(dir, 'package.json'), '{ "type": "commonjs" }')
  for (const file of ['vendor/mysql2-promise.js', 'mysql-drop.js'])
    replaceFile(join(dir, file), readFileSync(join(dirname(programPath('mysql-drop')), file), 'utf8'))
  return dropper
}
