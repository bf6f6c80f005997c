import type { Database, EnvTemplate, Project, Seed } from '../config/project.ts'
import type { Progress } from '../errors/progress.ts'
import type { Owner } from '../ownership/owner.ts'
import type { Lifetime } from '../ownership/resources.ts'
import type { Launch, Scope } from '../ownership/scope.ts'
import type { Variables } from '../process/shell.ts'
import type { Signs } from './signs.ts'
import type { Builder, Snapshot } from './snapshots/snapshot.ts'
import type { DigestedStep, Recipe } from './steps/recipe.ts'
import type { Kept } from './steps/sql-file.ts'
import type { Step, StepFiles } from './steps/step.ts'

/**
 * What can be said of an engine without loading its driver. Each folder exports one, and engines.ts lists them. An engine
 * that records resources also has a release.ts, which ownership/release.ts finds by the folder's name.
 */
export interface Engine<S extends Store = Store> {
  /** The optional keys of a database that it takes. */
  keys: readonly string[]
  /** The `settings` that harness makes itself, or relies on. */
  fixedSettings?: RegExp
  /** The variables that lead a program to one of its databases. */
  variables: readonly string[]
  /** A well-formed URL that leads to no database. */
  nowhere: string
  files: StepFiles
  /** Whether a stack that keeps its data runs a server for it, on a port of its block. */
  hasOwnServer(database: Database): boolean
  /** Where the data is kept, in words, such as `a SQLite file`. Data is never taken from one place to another. */
  placeOf(database: Database): string
  load(): Promise<S>
}

/** An engine that `database.engine` can name. */
export interface DatabaseEngine extends Engine<DatabaseStore> {
  signs: Signs
}

/** Where one copy of a seed is. An engine adds what else it needs, as plain data that another process can use. */
export interface Address {
  url: string
}

/** A store as the config describes it. */
export interface NamedStore {
  database: Database
  engine: Engine
}

/** A holder of seeded state. It never runs a seed's steps by itself, since a seed is one state across all stores. */
export interface Store<A extends Address = Address> {
  /** `DATABASE_URL` and its kin. Null unsets an inherited one. */
  variablesOf(address: A): EnvTemplate
  /** How to build its part of a snapshot. Nothing for data that never has one, such as a schema. */
  builderOf(request: CopyRequest): Promise<Builder<object> | undefined>
  /** Makes a copy that needn't outlast the request's host. Others wait for the snapshot meanwhile. */
  copy(request: CopyRequest, snapshot: Snapshot<object>, guest?: Guest<A>): Promise<A>
  /** The same with nothing in it, for a seed without a snapshot. */
  makeEmpty(request: CopyRequest, guest?: Guest<A>): Promise<A>
  /** The same from the request's `source`, if it can. */
  clone?(request: CopyRequest): Promise<A | undefined>
  /** Does what is left once the snapshot has been let go, or the steps have run. */
  complete?(request: CopyRequest, address: A): Promise<A>
  /** An engine with a server of its own needs this. */
  guests?: Guests<A>
  /** Drops what such a copy has outside its folder. `ownerDir` is that of the request. */
  drop?(address: A, ownerDir: string): Promise<void>
  keeperOf(database: Database): Promise<Keeper<A>>
  runStep(request: CopyRequest, step: Step, target: Target<A>): Promise<void>
  /** The migrations that a fixture, which has just been copied to `address`, still needs. Default: all. */
  migrationsAfterFixture?(request: CopyRequest, migrations: Step[], address: A): Promise<Step[]>
  /** Whether the services must let go of the data while a `.sql` file changes it. */
  migratesAlone?: boolean
  /** A SQL file's code, if its comments are not those of standard SQL. */
  withoutComments?(sql: string): string
  /** How a transaction ended, if the engine announces its commits to `Kept`. */
  hasCommitted?(address: A, transaction: string): Promise<boolean>
  /** Ends what a command or script that was killed has left running on the server. */
  endStatements?(address: A): Promise<void>
  schemaOf?(address: A): Promise<SchemaPart[]>
  /** Gives `read` the rows as lines of tab-separated values, in pieces of any size. `limit` is for each table. */
  dump?(address: A, read: (text: string) => void, limit?: number): Promise<void>
}

/** A private server has the first database of its engine. The others there are its guests. */
export interface Guests<A extends Address = Address> {
  /** What the server is to call one. `taken` are the names of its other guests. */
  nameOf(request: CopyRequest, taken: string[]): string
  addressOf(guest: Guest<A>): A
  /** Makes it, empty, unless it is there. It fails with the code `unreachable` while the server is booting. */
  create(request: CopyRequest, address: A): Promise<void>
}

export interface Guest<A extends Address = Address> {
  name: string
  /** The address of the server's first database. */
  first: A
}

/** A store that tests can ask for by itself. */
export interface DatabaseStore<A extends Address = Address> extends Store<A> {
  /** For a copy that was requested as `resettable`. */
  resetterOf(request: CopyRequest, address: A): Promise<Resetter>
  /** Runs `work` with the driver's own client. */
  withClient<T>(address: A, work: (client: unknown) => Promise<T>): Promise<T>
  /** Watches those of a stopped stack's `files` that are this engine's, and its database if that is at `address`. */
  watch(files: string[], address?: A): Promise<Watch[]>
  /** The programs that it would run, such as `Postgres 17.2 in /usr/bin`. It throws if they aren't installed. */
  findPrograms?(root: string, database: Database): string | undefined
}

/** A request for one store's copy of a seed: what it is made from, where it goes, and whose it is. */
export interface CopyRequest extends NamedStore {
  project: Project
  store: Store
  seed?: Seed
  /** For all the stores. Read at the first call, since kept data that has its seed never needs it. `again` looks at the files anew. */
  recipe(again?: 'again'): Promise<Recipe>
  /** This store's own. */
  migrations(): Promise<DigestedStep[]>

  /** For a database or schema on a server: lower-case, unique to its owner, and short enough for a suffix. */
  name: string
  runtimeDir: string
  dataDir: string
  /** The folder that records what must be released, and when. */
  owner: { dir: string; lifetime: Lifetime }
  /** Lasts as long as the command or test run, and holds what a later one must not reuse. */
  host(): Scope

  /** The stack's whole environment, with these variables of its stores. */
  environment(storeVariables: EnvTemplate): Variables
  /** The stack's values that no other stack may find in its data. */
  ownValues: OwnValues
  progress: Progress
  /** Runs a step's program in `scope`, and fails if it reaches another worktree or a server that the stack replaces. */
  isolated<T>(scope: Scope, step: { name: string; env: Variables }, work: () => Promise<T>): Promise<T>

  /** For a seed with `needs`: runs `work` while those services do, and then stops them cleanly. */
  withServices?: (place: ServicesPlace, work: (variables: EnvTemplate) => Promise<void>) => Promise<ServiceTraces>

  /** Whether the copy gets the bookkeeping for a reset. */
  resettable?: boolean
  /** Builds a snapshot that depends on the time anew, however recent it is. */
  renew?: boolean
  /** With `database.needs`: a copy of the seed on a server that is running already, to clone. */
  source?: Address
}

/** Where a seed's services run. `work` gets `variables` with their addresses added. */
export interface ServicesPlace {
  /** Those that lead to all of the stack's stores. */
  variables: EnvTemplate
  /** For a snapshot: the folder that stands in for the runtime directory, and the scope that it ends with. */
  draft?: { dir: string; scope: Scope }
}

/** What a seed's services may have left of the build in a snapshot's draft. */
export interface ServiceTraces {
  /** Those that the steps were given for all of the stack's services. */
  ports: number[]
  /** By entry of the data folder, or `.` for any other: the texts there that are a server's notes, and not the seed's data. */
  notes: Map<string, string[]>
}

export interface OwnValues {
  /** Each text, and what it is in words, such as `secret`. */
  texts: Record<string, string>
  ports: number[]
}

/** A store, and where its data is. */
export interface OpenStore<A extends Address = Address> {
  request: CopyRequest
  address: A
}

/** The database that a step runs on. */
export interface Target<A extends Address = Address> {
  address: A
  /** Those that lead to all of the stack's stores. */
  variables: EnvTemplate
  /** Stands in for the stack's runtime directory. What steps write to its `data` belongs to the seed. */
  dir?: string
  /** The data can't be built again, so a SQL file is applied whole or not at all. */
  kept?: Kept
}

/** How far new data has got. It is `empty` until the steps have run on it, and `copied` until `finish` has. */
export type Stage = 'empty' | 'copied' | 'seeded'

/** The part of a store that looks after a stack's own data. `Details` is what it needs to find that data again. */
export interface Keeper<A extends Address = Address, Details extends object = object> {
  /** Replaces whatever is there with the snapshot's data or none, as far as it can while no service runs. */
  create(request: CopyRequest, snapshot?: Snapshot<object>): Promise<{ details: Details; stage: Stage }>
  /** Does the rest, all but running the steps. It fails with the code `unreachable` while the server is booting, so any store on a server needs it. */
  finish?(request: CopyRequest, address: A, details: Details): Promise<void>
  /** Whether data that was whole is still there. It refuses data that the config no longer describes. */
  exists(request: CopyRequest, details: Details): Promise<boolean>
  /** `port` is for the stack's own server, if it has one. */
  locate(request: CopyRequest, details: Details, stack: { owner: Owner; port: number }): Promise<Location<A>>
  /**
   * For data on an existing server: copies it there, as the request's `name` and for its `owner`, while no service runs.
   * Without this, a checkpoint of such data is refused. Files and volumes are copied without the engine's help.
   */
  copyOnServer?(request: CopyRequest, details: Details): Promise<Details>
  /** For a copy of another worktree's private server: the details with a password of its own. */
  withNewPassword?(details: Details): Details
  /**
   * Has that copy's server take the password, if its launch doesn't, and returns the details without the other's. Like
   * `finish`, it may be run twice, or too early.
   */
  setPassword?(request: CopyRequest, address: A, details: Details): Promise<Details>
}

export interface Location<A extends Address = Address> {
  address: A
  /** The stack's own server, for the supervisor to run. It is ready once it has logged `readyLine`. */
  server?: { launch: Launch; readyLine: string; hints?: [sign: string, hint: string][] }
}

/** A table, column, index or the like. */
export interface SchemaPart {
  /** Unique, and fit for a message, such as `column items.price`. */
  name: string
  /** The name of the part that it belongs to. */
  parent: string | null
  /** Equal wherever the part is the same. */
  definition: string
}

/** The tables or files that hold data now, and a way to ask later which of them have been filled again. */
export interface Watch {
  parts: string[]
  rewritten(): string[] | Promise<string[]>
}

export interface Resetter {
  run(): void | Promise<void>
  close(): void | Promise<void>
}
