import type { Socket } from 'node:net'
import { HarnessError } from '../../../errors/error.ts'
import { expecting } from '../../../errors/expected.ts'
import type { Address, Resetter } from '../../store.ts'
import { connect, databaseIn, disconnect, isRefusal, queries, quoted, select, type Client } from '../connect.ts'
import { COPYING, createAll, definitionsOf, dropAll, labelOf, type Definition } from '../definitions.ts'
import { restoreCounters } from '../tables.ts'
import { readSeed, serverOf, type Seed } from './track.ts'
import { blockedError, LOCK_FAILURES, LOCK_SECONDS, lockTables } from './lock.ts'
import { locksOf, repairsOf, rewrite } from './rows.ts'
import { WriteWatch } from './writes.ts'

interface Session {
  client: Client
  isMariadb: boolean
  writes: WriteWatch
}

/**
 * Returns a tracked database to its seed in place. DDL can't be part of a transaction, so each reset goes by what it
 * finds, and completes one that broke off. Its one connection stays open, and keeps no process alive.
 */
export class MysqlReset implements Resetter {
  readonly #url: string
  readonly #database: string
  #session: Session | undefined
  #seed: Seed | undefined
  /** How the server shows each object that a reset has made again, which may differ in form from the seed's text. */
  readonly #remade = new Map<string, string>()

  constructor({ url }: Address) {
    this.#url = url
    this.#database = databaseIn(url)
  }

  async run(): Promise<void> {
    const session = await this.#connect()
    const { client } = session
    try {
      const seed = (this.#seed ??= await readSeed(client, this.#database))
      const use = `USE ${quoted(this.#database)}`
      if (!(await client.query(use).catch(expecting(['ER_BAD_DB_ERROR']))))
        await queries(client, [`CREATE DATABASE ${quoted(this.#database)}`, use])
      await this.#restoreDefinitions(session, seed)
      await this.#restoreRows(session, seed)
      socketOf(client).unref()
    } catch (error) {
      try {
        if (!isRefusal(error)) throw error
        if (LOCK_FAILURES.includes(error.code)) throw await blockedError(client)
        throw new HarnessError({
          code: 'reset-failed',
          message: `The database can't be reset: ${error.message}`,
          hint: 'Make a new one with createDatabase',
        })
      } finally {
        await this.close()
      }
    }
  }

  async close(): Promise<void> {
    const client = this.#session?.client
    this.#session = undefined
    if (!client) return
    socketOf(client).ref()
    await disconnect(client)
  }

  async #connect(): Promise<Session> {
    const kept = this.#session
    if (kept) socketOf(kept.client).ref()
    // A test may have ended every connection.
    if (
      kept &&
      (await kept.client.ping().then(
        () => true,
        () => false,
      ))
    )
      return kept
    await this.close()
    const client = await connect(serverOf(this.#url))
    const settings = `SET autocommit = 0, lock_wait_timeout = ${LOCK_SECONDS}, innodb_lock_wait_timeout = ${LOCK_SECONDS}`
    await queries(client, [COPYING, settings])
    const [server] = await select<{ version: string }>(client, 'SELECT VERSION() AS version')
    const isMariadb = server?.version.includes('MariaDB') ?? false
    return (this.#session = {
      client,
      isMariadb,
      writes: new WriteWatch(client, isMariadb),
    })
  }

  /** Drops what is new or changed, and makes what is missing. */
  async #restoreDefinitions(session: Session, { definitions }: Seed): Promise<void> {
    const { client } = session
    const wanted = new Set(definitions.map((definition) => this.#remade.get(labelOf(definition)) ?? textOf(definition)))
    const isRight = (definition: Definition): boolean => wanted.has(textOf(definition))
    const found = await definitionsOf(client)
    if (found.length === wanted.size && found.every(isRight)) return

    await lockTables(session, namesOfTables(found))
    await client.query('UNLOCK TABLES')
    const right = new Set(found.filter(isRight).map(labelOf))
    // A table's triggers go with it, and fire in the order in which they were made.
    const unsettled = new Set(
      [...found, ...definitions]
        .filter((one) => !right.has(labelOf(one)))
        .map(({ kind, name, table }) => (kind === 'TABLE' ? name : table)),
    )
    const isWrong = (one: Definition): boolean =>
      !right.has(labelOf(one)) || (one.table !== undefined && unsettled.has(one.table))
    await dropAll(client, found.filter(isWrong))
    await this.#make(client, definitions.filter(isWrong), definitions)
  }

  async #make(client: Client, missing: Definition[], all: Definition[]): Promise<void> {
    await createAll(client, missing, all)
    const labels = new Set(missing.map(labelOf))
    for (const made of await definitionsOf(client))
      if (labels.has(labelOf(made))) this.#remade.set(labelOf(made), textOf(made))
  }

  /** A trigger can't be switched off, so those of the tables that are written to are dropped meanwhile. */
  async #restoreRows(session: Session, { definitions, tables, counters }: Seed): Promise<void> {
    const { client, writes } = session
    const database = this.#database

    await lockTables(
      session,
      namesOfTables(definitions),
      tables.flatMap((table) => locksOf(database, table)),
    )
    const suspects = await writes.suspectsAmong(database, tables)
    const repairs = await repairsOf(client, database, suspects)
    for (const table of suspects)
      if (!repairs.has(table) && writes.needsWrite(table)) repairs.set(table, rewrite(database, table))
    const names = new Set([...repairs.keys()].map(({ name }) => name))
    const triggers = definitions.filter(({ table }) => table !== undefined && names.has(table))
    await dropAll(client, triggers)
    await queries(client, [...[...repairs.values()].flat(), 'COMMIT'])
    await createAll(client, triggers, definitions)
    await restoreCounters(client, counters)
    await writes.settle(tables, new Set(repairs.keys()))
    await queries(client, ['COMMIT', 'UNLOCK TABLES'])
  }
}

function textOf(definition: Definition): string {
  return JSON.stringify({ ...definition, original: undefined })
}

function namesOfTables(definitions: Definition[]): string[] {
  return definitions.flatMap(({ kind, name }) => (kind === 'TABLE' || kind === 'SEQUENCE' ? name : []))
}

function socketOf(client: Client): Socket {
  return (client as Client & { connection: { stream: Socket } }).connection.stream
}
