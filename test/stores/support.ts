import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Database } from 'node-sqlite3-wasm'
import { Client } from 'pg'
import { afterAll, beforeAll, expect, onTestFinished, vi } from 'vitest'
import { createDatabase } from '../../lib/index.ts'
import { HOST_VARIABLE } from '../../lib/stores/host.ts'
import { openRun } from '../../lib/ownership/run.ts'
import { playground } from '../support/playground.ts'
import { eventually, isAlive } from '../support/processes.ts'

export const NOTES = {
  'migrations/1_notes.sql': 'CREATE TABLE notes (id integer PRIMARY KEY, body text NOT NULL);',
  'seeds/two.sql': "INSERT INTO notes (id, body) VALUES (1, 'one'), (2, 'two');",
}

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
    const database = new Database(url.slice('file:'.length))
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
    vi.unstubAllEnvs()
    await box.close()
  })
  let count = 0
  const project = (files) => box.repository(files, `shop${count++}`)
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
  const checkout = box.repository({ 'harness.config.yaml': { database: { engine: 'postgres', name: 'theirs' } } })
  const stack = await checkout.json('up')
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
