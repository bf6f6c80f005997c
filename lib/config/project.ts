import type { Stop } from '../ownership/groups.ts'
import type { Variables } from '../process/shell.ts'
import type { Worktree } from '../worktree/worktree.ts'

/** A worktree's config for one mode: validated, with every default filled in and every short form spelled out. */
export interface Project {
  worktree: Worktree
  /** The config file's name; absent when there is none. */
  file?: string
  name: string
  mode: string
  modes: string[]
  host?: string
  firstPort: number
  envFiles: string[]
  /** What those files hold, not yet expanded. */
  fileVariables: Variables
  /** The names of those values that hold a `${NAME}` to expand. */
  fileTemplates?: string[]
  /** The names in those files, and in the ones that an app may load by itself. */
  namesInFiles?: string[]
  env: EnvTemplate
  leave: string[]
  /** Loopback ports that all worktrees share on purpose. */
  shared: number[]
  setup: Setup[]
  /** `database` first, and then those under `databases`. */
  databases: Database[]
  /** The first is the default. */
  seeds: Seed[]
  services: Service[]
  /** Empty for what Compose itself would find. */
  composeFiles: string[]
  test?: Suite
  suites: Record<string, Suite>
  manual: { mint?: string; helpers: Record<string, string> }
}

/** Values that still hold `${NAME}`; null unsets. */
export type EnvTemplate = Record<string, string | null>

export interface Setup {
  run: string
  inputs: string[]
  /** Seconds. */
  timeout: number
}

export interface Database {
  /** `database`, or its name under `databases`. Its variables start with it. */
  id: string
  /** Its place in the config, for messages. */
  key: string
  /** One of those in stores/engines.ts. */
  engine: string
  migrate: string[]
  inputs: string[]
  version?: number
  name?: string
  /** May hold `${NAME}`. */
  url?: string
  needs: string[]
  isolation: 'database' | 'schema'
  /** Its server's, including those of the databases that share it. */
  settings: Variables
  locale?: string
  /** The folder of its server's programs. */
  bin?: string
  /** Seconds that one step may take. */
  timeout: number
}

export const DEFAULT_STEP_TIMEOUT = 600

/** The id of the database under the key `database`. To a command it means all of them, which start with any part of a stack. */
export const DATABASE = 'database'

export type SeedStep = string | { run: string; database?: string }

export interface Seed {
  name: string
  steps: SeedStep[]
  inputs: string[]
  /** The services that run while its steps do. */
  needs?: string[]
  cache: boolean
  migrate: boolean
  token: boolean
  /** May hold `${NAME}`. */
  entry: string
}

export type Readiness =
  | { kind: 'port' }
  | { kind: 'started' }
  | { kind: 'exit' }
  | { kind: 'http'; path: string }
  | { kind: 'log'; pattern: string }
  | { kind: 'command'; command: string }
  | { kind: 'event'; event: string }

interface ServiceBase {
  name: string
  /** `hashed` takes the next port of the block, and a number pins one. */
  port: 'hashed' | 'none' | number
  extraPorts: string[]
  needs: string[]
  ready: Readiness
  /** Seconds; absent for the default. */
  readyTimeout?: number
  /** Globs for its code. Empty if it reloads by itself, and absent if the config doesn't say. */
  inputs?: string[]
  watch: boolean
  /** From the root of the worktree. */
  cwd: string
  env: EnvTemplate
  scheme: string
  restart: 'never' | 'on-failure'
  stop: Stop
}

export interface CommandService extends ServiceBase {
  kind: 'command'
  run: string
}

export interface WebService extends ServiceBase {
  kind: 'web'
  static?: string
  /** Path prefixes, and the services that answer them. */
  proxy: Record<string, string>
}

export interface ComposeService extends ServiceBase {
  kind: 'compose'
  compose: string
  containerPort?: number
  /** The container's side of each of `extraPorts`. */
  containerPorts: Record<string, number>
}

export type Service = CommandService | WebService | ComposeService

export interface Suite {
  /** Absent for package.json's test script. */
  run?: string
  timeout: number
  /** Absent for the default: `database` where one is configured, else `none`. */
  stack?: 'none' | 'database' | 'fresh' | 'worktree' | string[]
  seed?: string
  mode?: string
  env: EnvTemplate
  /** Globs for the JUnit XML that the command writes. */
  report?: string[]
  allowEmpty: boolean
}
