import { fstatSync, writeSync } from 'node:fs'
import { delimiter, dirname, parse } from 'node:path'
import { keepOutput } from '../process/keep-output.ts'
import { nodeTestFiles } from './node-test-files.ts'
import { EXCLUSIONS, OUTPUT_PIPE, type Exclusions } from './preload-variables.ts'

// The wrapper in node-wrapper.ts loads this into a run's Node programs.

const TEST_RUNNER = /^(?:vitest|jest|_?mocha|playwright|ava|tap|tape|uvu|jasmine)$/
const VITEST_MODE = /^(?:run|watch|dev|list|init|complete|-w|--(?:run|watch|ui|standalone)(?:=.*)?)$/

const { env, argv, execArgv } = process
const program = parse(argv[1] ?? '').name

/** `node --test` starts a process for each file, by Node's own path. */
const startsTestFiles = execArgv.includes('--test') && !/isolation[= ]none/.test(execArgv.join(' '))

if (!startsTestFiles) hideWrapper()
blockOnOutput()
if (env.NODE_TEST_CONTEXT) failOnEarlyExit()
// Otherwise `node --test` would hear nothing from its children in that sandbox, and count each file as one test.
if (env.NODE_TEST_CONTEXT && env.CODEX_SANDBOX_NETWORK_DISABLED) keepOutput()
// Vitest 1 watches for changes even without a terminal.
if (program === 'vitest' && !argv.some((word) => VITEST_MODE.test(word))) argv.splice(2, 0, '--run')
if (env[EXCLUSIONS]) exclude(JSON.parse(env[EXCLUSIONS]))

/** A program that isn't a runner, such as npm or turbo, keeps the wrapper on its PATH for the runner that it starts. */
function hideWrapper(): void {
  const [before, given] = env.NODE_OPTIONS?.split(`--require ${JSON.stringify(__filename)}`) ?? []
  if (given) env.NODE_OPTIONS = before + given.slice(1)
  else if (given === '') delete env.NODE_OPTIONS
  // Node 24 passes its options on to a test file in this form too.
  const index = execArgv.indexOf(`--require=${__filename}`)
  if (index >= 0) execArgv.splice(index, 1)
  if (!env.PATH) return
  const [folders, own] = [env.PATH.split(delimiter), dirname(__filename)]
  const isRunner = TEST_RUNNER.test(program) || env.NODE_TEST_CONTEXT
  if (isRunner) env.PATH = folders.filter((folder) => folder !== own).join(delimiter)
  else if (!folders.includes(own)) env.PATH = [own, ...folders].join(delimiter)
}

/** Node queues what a full pipe won't take, and drops the queue at `process.exit`. */
function blockOnOutput(): void {
  for (const name of ['stdout', 'stderr'] as const) {
    // After a plain stat of a pipe, Node's realpathSync, and so `require`, stops following symlinks. A bigint one is safe.
    const stats = fstatSync(name === 'stdout' ? 1 : 2, { bigint: true })
    if (!stats.isFIFO() || String(stats.ino) !== env[OUTPUT_PIPE]) continue
    const { _handle: handle } = process[name] as { _handle?: { setBlocking?(on: true): void } }
    handle?.setBlocking?.(true)
  }
}

/** When a test calls `process.exit(0)`, node:test counts its file as passed, and forgets the tests that were to come. */
function failOnEarlyExit(): void {
  if (execArgv.some((option) => /^--test-force-exit(?:=true)?$/.test(option))) return
  let hasFinished = false
  process.once('beforeExit', () => (hasFinished = true))
  process.once('exit', (code) => {
    const { moduleLoadList } = process as { moduleLoadList?: string[] }
    if (code !== 0 || hasFinished || !moduleLoadList?.includes('NativeModule test')) return
    writeSync(2, 'harness: process.exit(0) ended this file before node:test had reported all its tests\n')
    process.exitCode = 1
  })
}

function exclude({ cwd, folders, options }: Exclusions): void {
  if (process.cwd() !== cwd) return
  if (program === 'vitest' || program === 'jest') argv.push(...options[program].filter((one) => !argv.includes(one)))
  else if (argv.length === 1 && execArgv.includes('--test')) argv.push(...nodeTestFiles(folders))
}
