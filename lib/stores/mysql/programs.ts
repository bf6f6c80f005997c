import { existsSync, realpathSync } from 'node:fs'
import { basename, delimiter, dirname, join, resolve } from 'node:path'
import type { Database } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { entriesOf } from '../../home/paths.ts'
import { versionTextOf } from '../program-version.ts'

export interface Release {
  product: 'MySQL' | 'MariaDB'
  /** Such as `10.11.6`. */
  version: string
}

export interface Programs extends Release {
  /** The path of `mysqld` or `mariadbd`. */
  server: string
}

const OLDEST = { MySQL: '8.0', MariaDB: '10.5' }

/** Where packages keep the server off PATH. */
const FOLDERS = ['/usr/sbin', '/usr/libexec', '/usr/local/mysql/bin']
const HOMEBREW = ['/opt/homebrew/opt', '/usr/local/opt']

/** The programs for new data: the first that have the config's `version`. */
export function requirePrograms(root: string, database: Database): Programs {
  const { version, bin, key } = database
  const fits = (one: Release): boolean => isSupported(one) && (!version || parseInt(one.version) === version)
  const programs = findPrograms(root, database, fits)
  if (programs) return programs
  const product = version && (version < 10 ? 'MySQL' : 'MariaDB')
  const others = [...new Set([...candidates(root, database)].map(nameOf))]
  const found = others.length > 0 ? ` (found ${others.join(', ')})` : ''
  throw new HarnessError({
    code: 'no-mysql',
    message: `${product ? `${product} ${version}` : 'MySQL'} is not installed${bin ? ` in ${bin}` : ''}${found}`,
    hint: bin ? `Set ${key}.bin to the folder that holds mysqld or mariadbd` : installHint(key, product, version),
  })
}

export function findPrograms(root: string, database: Database, fits: (one: Release) => boolean): Programs | undefined {
  for (const programs of candidates(root, database)) if (fits(programs)) return programs
  return undefined
}

/** Reads a version as a server or its program gives it, such as `10.11.6-MariaDB-0+deb12u1`. */
export function releaseIn(text: string): Release | undefined {
  const version = /\d+\.\d+\.\d+/.exec(text)?.[0]
  return version ? { product: text.includes('MariaDB') ? 'MariaDB' : 'MySQL', version } : undefined
}

export function isSupported({ product, version }: Release): boolean {
  return version.localeCompare(OLDEST[product], 'en', { numeric: true }) >= 0
}

export function nameOf({ product, version }: Release): string {
  return `${product} ${version}`
}

/** The releases that can open each other's data, such as `MariaDB 10.11`. A later one would convert it for good. */
export function seriesOf({ product, version }: Release): string {
  return `${product} ${version.replace(/\.\d+$/, '')}`
}

function installHint(key: string, product?: string | 0, version?: number): string {
  if (version) return `Install ${product} ${version}, and if it isn't on PATH, name its folder in ${key}.bin`
  const command = process.platform === 'darwin' ? 'brew install mysql' : 'sudo apt install mariadb-server'
  return `To install ${process.platform === 'darwin' ? 'it' : 'MariaDB on Debian or Ubuntu'}, run ${command}`
}

function* candidates(root: string, { bin }: Database): Generator<Programs> {
  for (const folder of bin ? [resolve(root, bin)] : machineFolders()) {
    const found = ['mariadbd', 'mysqld'].map((name) => join(folder, name)).find(existsSync)
    if (!found) continue
    const server = realpathSync(found)
    const text = versionTextOf(server, /mysqld|mariadbd/, ['--no-defaults', '--version'])
    const release = releaseIn(/ Ver (\S+)/.exec(text)?.[1] ?? '')
    if (release) yield { ...release, server }
  }
}

function* machineFolders(): Generator<string> {
  const { HARNESS_MYSQL_PATH, PATH = '' } = process.env
  yield* (HARNESS_MYSQL_PATH ?? PATH).split(delimiter).filter(Boolean)
  if (HARNESS_MYSQL_PATH !== undefined) return
  yield* FOLDERS
  const formulas = HOMEBREW.flatMap(entriesOf).filter((dir) => /^(mysql|mariadb)(@|$)/.test(basename(dir)))
  yield* formulas.toSorted((a, b) => b.localeCompare(a, 'en', { numeric: true })).map((dir) => join(dir, 'bin'))
}

/** The folder that holds the installation's `bin` and `share`. */
export function baseOf({ server }: Programs): string {
  return dirname(dirname(server))
}
