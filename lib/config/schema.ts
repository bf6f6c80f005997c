import * as v from 'valibot'
import { ENGINES } from '../stores/choose.ts'

// The one source of the validation, the `Config` type and dist/schema.json. Each message completes "KEY must be …".

const text = v.pipe(v.string('text'), v.nonEmpty('text that is not empty'))
const flag = v.boolean('true or false')
const seconds = v.pipe(v.number('a number of seconds'), v.gtValue(0, 'above 0'), v.maxValue(86_400, 'at most 86400'))
const pattern = v.pipe(text, v.check(isPattern, 'a valid regular expression'))
const name = v.pipe(
  v.string(),
  v.regex(/^(?!\d+$)[A-Za-z0-9][\w.-]{0,62}$/, 'a name: up to 63 letters, digits, ".", "_" and "-", and not a number'),
)
const texts = oneOrMore(text, 'text or a list of text')
const names = v.array(text, 'a list of names')

function port(max = 65_535, min = 1): v.GenericSchema<number> {
  const message = `a port from ${min} to ${max}`
  return v.pipe(v.number(message), v.integer(message), v.minValue(min, message), v.maxValue(max, message))
}

function oneOrMore<T>(item: v.GenericSchema<T>, message: string): v.GenericSchema<T | T[]> {
  return v.union([item, v.array(item)], message)
}

function key<T>(schema: v.GenericSchema<T>, description: string): v.OptionalSchema<v.GenericSchema<T>, undefined> {
  return v.optional(v.pipe(schema, v.description(description)))
}

/** An object that refuses unknown keys. Its message lists the known ones, so that an error can suggest a spelling. */
function map<T extends v.ObjectEntries>(entries: T): v.StrictObjectSchema<T, string> {
  return v.strictObject(entries, Object.keys(entries).join(' '))
}

function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source))
  } catch (error) {
    if (error instanceof SyntaxError) return false
    throw error
  }
}

const env = v.record(
  v.pipe(v.string(), v.regex(/^[A-Za-z_]\w*$/, 'a variable name: letters, digits and "_"')),
  v.union([v.string(), v.number(), v.boolean(), v.null()], 'text, a number, true, false or null'),
  'a map of names to values',
)

const ready = map({
  http: key(v.pipe(text, v.regex(/^\//, 'a path that starts with "/"')), 'A path that answers 2xx or 3xx.'),
  log: key(pattern, 'A regular expression that a line of output matches.'),
  command: key(text, 'A command that exits 0.'),
  event: key(text, 'The name of a JSON ready event in the output.'),
  exit: key(v.literal(0, '0'), 'Makes the service a one-off job, ready when it exits 0.'),
  timeout: key(seconds, 'Seconds to wait. Default: 60.'),
})

const SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP', 'SIGQUIT', 'SIGKILL', 'SIGUSR1', 'SIGUSR2', 'SIGWINCH'] as const

const service = map({
  run: key(text, 'A shell command.'),
  static: key(text, 'A folder for the built-in web tier to serve.'),
  proxy: key(
    v.record(v.pipe(v.string(), v.regex(/^\//, 'a path that starts with "/"')), text, 'a map of paths to services'),
    'Paths that the web tier passes to other services.',
  ),
  compose: key(text, 'The name of a service in the Compose files.'),
  containerPort: key(port(), 'The port inside the container.'),
  port: key(
    v.union([port(), flag], 'a port, or false'),
    'A number pins the port; false means that the service has none.',
  ),
  ports: key(
    v.union([v.array(name), v.record(name, port())], 'a list of names, or a map of names to container ports'),
    'More ports, as SERVICE_NAME_PORT.',
  ),
  needs: key(names, 'Services that must be ready first.'),
  ready: key(ready, 'What ready means. Default: the port accepts connections.'),
  inputs: key(texts, 'Globs for its code. It is started anew when they change. [] says that it reloads by itself.'),
  watch: key(flag, 'true starts it anew as its inputs change, and not only at the next command.'),
  cwd: key(text, 'The folder to run in, from the root of the worktree.'),
  env: key(env, 'Variables for this service alone.'),
  scheme: key(
    v.pipe(text, v.regex(/^[a-z][a-z0-9+.-]*$/, 'a URL scheme, such as redis')),
    'The scheme of SERVICE_URL. Default: http.',
  ),
  restart: key(
    v.picklist(['never', 'on-failure']),
    'Whether to start the service again after a crash. Default: never.',
  ),
  stop: key(
    map({ signal: v.optional(v.picklist(SIGNALS)), timeout: v.optional(seconds) }),
    'The signal that stops it, and the seconds before SIGKILL. Default: SIGTERM, 3.',
  ),
})

const serviceOrCommand = v.union([text, service], 'a command or a map')

const database = map({
  engine: v.picklist(Object.keys(ENGINES) as (keyof typeof ENGINES)[]),
  migrate: key(texts, 'The steps that build or advance the schema.'),
  inputs: key(texts, 'Globs for the files that the migration commands and scripts read.'),
  timeout: key(seconds, 'Seconds that one migration or seed step may take. Default: 600.'),
  version: key(
    v.pipe(v.number('a major version, such as 17'), v.integer('a major version, such as 17')),
    "The server's major version.",
  ),
  name: key(text, 'The name of the database.'),
  url: key(text, 'An existing server to use instead of a private one.'),
  needs: key(names, 'The services that provide that server.'),
  isolation: key(v.picklist(['database', 'schema']), 'What each stack gets for itself. Default: database.'),
  settings: key(
    v.record(
      v.pipe(v.string(), v.regex(/^[A-Za-z][\w.-]*$/, "a setting's name")),
      v.union([v.string(), v.number(), v.boolean()], 'text, a number, true or false'),
      'a map of names to values',
    ),
    "The private server's settings.",
  ),
  locale: key(text, 'How text sorts, such as en_US.UTF-8. Default: by code point.'),
  bin: key(text, "The folder of the server's programs. Default: they are looked for."),
})

const step = v.union(
  [text, map({ run: text, database: key(text, 'The database to run it on. Default: the first that can.') })],
  'a step, or a map with run and database',
)

const seed = v.union(
  [
    text,
    v.array(step),
    v.null(),
    map({
      steps: key(
        oneOrMore(step, 'a step or a list of steps'),
        'SQL files, scripts, a SQLite fixture or shell commands.',
      ),
      inputs: key(texts, 'Globs for the files that the commands and scripts read.'),
      needs: key(names, 'Services that run while the steps do. Their files in HARNESS_DATA_DIR are part of the seed.'),
      cache: key(flag, 'false builds the snapshot anew for every command.'),
      migrate: key(flag, 'false leaves the database without migrations.'),
      token: key(flag, 'false accepts a ready event without a token.'),
      entry: key(text, 'The path that a manual session opens.'),
    }),
  ],
  'a step, a list of steps or a map',
)

const suite = v.union(
  [
    text,
    map({
      run: key(text, 'The test command.'),
      timeout: key(seconds, 'Seconds before the run is ended. Default: 300.'),
      stack: key(
        v.union(
          [v.picklist(['none', 'database', 'fresh', 'worktree']), names],
          'none, database, fresh, worktree or a list of services',
        ),
        'What the tests get.',
      ),
      seed: key(text, 'The seed of that stack or database.'),
      mode: key(text, 'The mode of that stack.'),
      env: key(env, 'Variables for this suite alone.'),
      report: key(texts, 'Globs for the JUnit XML that the command writes.'),
      allowEmpty: key(flag, 'true accepts a run in which no test ran.'),
    }),
  ],
  'a command or a map',
)

const setup = v.union(
  [
    text,
    map({
      run: text,
      inputs: key(texts, 'Globs; the command runs again when these files change.'),
      timeout: key(seconds, 'Seconds before it is ended. Default: 1800.'),
    }),
  ],
  'a command or a map',
)

/** The keys that a mode may replace. */
const replaceable = {
  envFile: key(texts, 'Dotenv files. Later ones win, and a missing one is skipped.'),
  env: key(env, 'Variables for every service and test. Values expand ${NAME}; null unsets.'),
  leave: key(
    v.array(pattern, 'a list of patterns'),
    'Patterns for the command lines of shared daemons, which are never stopped.',
  ),
  shared: key(v.array(port(), 'a list of ports'), 'Loopback ports that all worktrees share on purpose.'),
  setup: key(oneOrMore(setup, 'a command, a map or a list of them'), 'Runs before the first up or test in a worktree.'),
  database: key(v.nullable(database), "The stack's database."),
  databases: key(v.nullable(v.record(name, database, 'a map of names to databases')), 'Further databases.'),
  seeds: key(v.record(name, seed, 'a map of names to seeds'), 'Named starting states. The first is the default.'),
  compose: key(texts, 'The Compose files. Default: what Compose itself would find.'),
  host: key(
    v.pipe(text, v.regex(/^[\w.${}-]+$/, 'a host name, without scheme or port')),
    'The host in browser addresses.',
  ),
  test: key(suite, 'What harness test runs.'),
  suites: key(v.record(name, suite, 'a map of names to suites'), 'More test commands, chosen with --suite.'),
  manual: key(
    map({
      mint: key(text, 'A command that prints a new sign-in token.'),
      helpers: key(v.record(name, text, 'a map of names to commands'), 'Commands for helper NAME.'),
    }),
    'Commands for manual sessions.',
  ),
}

const mode = map({
  ...replaceable,
  services: key(
    v.record(name, v.nullable(serviceOrCommand), 'a map of names to services'),
    'Services to add or replace whole; null removes one.',
  ),
})

export const configSchema = map({
  $schema: v.optional(text),
  name: key(text, "The project's name. Default: the repository's folder name."),
  ports: key(
    map({ start: v.optional(port(55_536, 1024)) }),
    "start moves the worktrees' range of 10,000 ports. Default: 20000.",
  ),
  ...replaceable,
  services: key(v.record(name, serviceOrCommand, 'a map of names to services'), "The stack's processes."),
  modes: key(v.record(name, mode, 'a map of names to modes'), 'Variations, chosen with --mode. The default is local.'),
})

/** A harness config file's content. */
export type Config = v.InferInput<typeof configSchema>
export type ServiceConfig = v.InferInput<typeof service>
export type DatabaseConfig = v.InferInput<typeof database>
export type SeedConfig = v.InferInput<typeof seed>
export type SuiteConfig = v.InferInput<typeof suite>
