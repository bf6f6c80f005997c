import { execFileSync } from 'node:child_process'
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { Client } from 'pg'
import { globSync } from 'tinyglobby'
import { afterAll, beforeAll, expect, inject, onTestFinished, vi } from 'vitest'
import { unless } from '../../lib/errors/expected.ts'
import { createDatabase } from '../../lib/index.ts'
import { HOST_VARIABLE } from '../../lib/stores/host.ts'
import { driver } from '../../lib/stores/sqlite/driver.ts'
import { openRun } from '../../lib/ownership/run.ts'
import { digest } from '../../lib/worktree/identity.ts'
import { playground } from '../support/playground.ts'
import { eventually, isAlive } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'

export const NOTES = {
  'migrations/1_notes.sql': 'CREATE TABLE notes (id integer PRIMARY KEY, body text NOT NULL);',
  'seeds/two.sql': "INSERT INTO notes (id, body) VALUES (1, 'one'), (2, 'two');",
}

/** For a step that opens SQLite. Without it, Node spends longer on optimising the driver than the step takes. */
export const QUICK_SQLITE = "process.getBuiltinModule('v8').setFlagsFromString('--wasm-tiering-budget=100000000');"

/** A project with one table, and the seeds `two` and `empty`. */
export function notes(database, config = {}) {
  const seeds = { two: 'seeds/two.sql', empty: null }
  return {
    ...NOTES,
    'harness.config.yaml': { database: { migrate: 'migrations/*.sql', ...database }, seeds, ...config },
  }
}

/** The first column of a query's rows, on either engine. */
export async function column(url, sql) {
  const first = (rows) => rows.map((row) => Object.values(row)[0])
  if (url.startsWith('file:')) {
    const database = new driver.Database(url.slice('file:'.length))
    try {
      return first(database.all(sql))
    } finally {
      database.close()
    }
  }
  const client = new Client(url)
  await client.connect()
  return client
    .query(sql)
    .then((result) => first([result].flat().at(-1).rows))
    .finally(() => client.end())
}

export const bodies = (url) => column(url, 'SELECT body FROM notes ORDER BY id')

/** A connection that stays open for the test, as an app's would. */
export async function connected(url) {
  const client = new Client(url).on('error', () => {})
  await client.connect()
  onTestFinished(() => client.end())
  return client
}

/** Holds the first snapshot of initdb's work that any of this run's tests has made. */
const BLANK = join(inject('sharedFolder'), 'blank-cluster')

export function keepBlankCluster({ home }) {
  if (existsSync(BLANK)) return
  const isBlank = (file) => Object.keys(JSON.parse(readFileSync(file, 'utf8')).details ?? {}).join() === 'password'
  const record = globSync('snapshots/*/*/snapshot.json', { cwd: home, absolute: true }).find(isBlank)
  if (!record) return
  const draft = mkdtempSync(BLANK)
  execFileSync('cp', ['-pR', dirname(record), draft])
  unless(['ENOTEMPTY', 'EEXIST'], () => renameSync(draft, BLANK))
}

/** A new repository. If it needs a private cluster, it is given that snapshot, with a link in place of its bulk. */
export function repositoryIn(box, files, name) {
  const checkout = box.repository(files, name)
  const { engine, url } = files['harness.config.yaml']?.database ?? {}
  if (engine !== 'postgres' || url) return checkout
  keepBlankCluster(box)
  if (!existsSync(BLANK)) return checkout
  const [key] = readdirSync(BLANK)
  const snapshot = join(box.home, 'snapshots', digest(join(checkout.path, '.git'), 12), key)
  mkdirSync(snapshot, { recursive: true, mode: 0o700 })
  copyFileSync(join(BLANK, key, 'snapshot.json'), join(snapshot, 'snapshot.json'))
  symlinkSync(join(BLANK, key, 'postgres'), join(snapshot, 'postgres'))
  return checkout
}

/** A sandbox for a test that isn't about making a cluster: initdb runs once for the whole run. */
export function dataSandbox() {
  const box = sandbox()
  onTestFinished(() => keepBlankCluster(box))
  return { ...box, repository: (files, name) => repositoryIn(box, files, name) }
}

/** One playground for a whole file, in which this process uses the library as a test run's worker would. */
export function libraryBox() {
  const box = playground()
  let run
  beforeAll(() => {
    vi.stubEnv('HARNESS_HOME', box.home)
    run = openRun()
    vi.stubEnv(HOST_VARIABLE, run.scope.dir)
  })
  afterAll(async () => {
    await run.close()
    keepBlankCluster(box)
    vi.unstubAllEnvs()
    await box.close()
  })
  let count = 0
  const project = (files) => repositoryIn(box, files, `shop${count++}`)
  const database = async ({ path }, options = {}) => {
    const made = await createDatabase({ cwd: path, ...options })
    onTestFinished(() => made.drop())
    return made
  }
  return { ...box, project, database }
}

/** A Postgres server that harness treats as somebody else's. */
export async function existingServer() {
  const box = playground()
  const checkout = repositoryIn(box, { 'harness.config.yaml': { database: { engine: 'postgres', name: 'theirs' } } })
  const stack = await checkout.json('up')
  keepBlankCluster(box)
  const url = stack.databaseUrl
  await column(url, "CREATE TABLE notes (id int, body text); INSERT INTO notes VALUES (1, 'theirs')")
  return {
    url,
    // The stack keeps its ports meanwhile, which `down` would let another test take.
    async stop() {
      const pid = postmaster(stack)
      process.kill(pid, 'SIGINT')
      await eventually(() => expect(isAlive(pid)).toBe(false))
    },
    start: () => checkout.json('up'),
    close: box.close,
    databases: () => column(url, "SELECT datname FROM pg_database WHERE datname LIKE 'harness%' ORDER BY 1"),
    schemas: () => column(url, "SELECT nspname FROM pg_namespace WHERE nspname ~ '^harness_'"),
  }
}

export function postmaster({ runtimeDir }) {
  return parseInt(readFileSync(join(runtimeDir, 'postgres/postmaster.pid'), 'utf8'))
}

/** The System V segments that a process made. */
export function segmentsOf(pid) {
  const rows = readFileSync('/proc/sysvipc/shm', 'utf8').split('\n')
  return rows.filter((row) => row.trim().split(/\s+/)[4] === String(pid))
}

/** Gives an existing server a role that may make databases but is no superuser. Returns its URL. */
export async function addPlainRole({ url }) {
  await column(url, "CREATE ROLE plain LOGIN CREATEDB PASSWORD 'plain'; GRANT CREATE ON DATABASE theirs TO plain")
  return url.replace(/\/\/.*@/, '//plain:plain@')
}

export const differences = async (checkout) => (await checkout.json('up')).dataDifferences
export const remove = (checkout, file) => rmSync(join(checkout.path, file))
