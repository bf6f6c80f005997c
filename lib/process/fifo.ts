import { spawnSync } from 'node:child_process'
import { closeSync, constants, openSync, renameSync, rmSync } from 'node:fs'
import { Socket, type OnReadOpts } from 'node:net'
import { join } from 'node:path'
import type { Readable } from 'node:stream'
import { MISSING, unless } from '../errors/expected.ts'
import { newNonce } from '../home/nonce.ts'
import { entriesOf, homePath, privateDir } from '../home/paths.ts'
import { HarnessError } from '../errors/error.ts'
import { PolledPipe } from './polled-pipe.ts'

/** Node can't make a FIFO itself, and running mkfifo takes milliseconds, so one run makes this many spares. */
const BATCH = 32

/**
 * Puts a new FIFO at `path`, under `HARNESS_HOME`, and returns a descriptor for both its ends. It is open before it
 * appears there, so nobody ever finds it without a writer.
 */
export function makeFifo(path: string): number {
  const taken = takeSpare()
  const descriptor = openSync(taken, 'r+')
  try {
    renameSync(taken, path)
    return descriptor
  } catch (error) {
    closeSync(descriptor)
    rmSync(taken, { force: true })
    throw error
  }
}

/**
 * A real pipe for a child's output: Node's own `'pipe'` is a socket, on which opening /dev/stderr fails, and with a
 * plain file `> /dev/stderr` would truncate the log. Hand `writer` to the child, and close it here.
 *
 * macOS never reports a FIFO's end, so `reader` is made not to on any system: destroy it when it is no longer needed.
 * With `onread`, data goes to its callback in one reused buffer, and makes no garbage.
 */
export function openPipe(dir: string, onread?: OnReadOpts): { reader: Readable; writer: number } {
  const path = join(dir, `${newNonce()}.pipe`)
  const options = { fd: makeFifo(path), writable: false, onread }
  const writer = openSync(path, constants.O_WRONLY)
  const polled = process.versions.bun && new PolledPipe(openSync(path, constants.O_RDWR | constants.O_NONBLOCK), onread)
  if (polled) closeSync(options.fd)
  rmSync(path)
  return { reader: polled || new Socket(options), writer }
}

/** Resolves once the readers of pipes have had all that was written to them before now. */
export async function pipesDrained(): Promise<void> {
  for (const pipe of PolledPipe.open) pipe.poll()
  // The event loop polls between two immediates, and one poll reads more than a pipe holds.
  for (let turn = 0; turn < 2; turn++) await new Promise(setImmediate)
}

/** Renaming is what gives a spare to only one of the processes that try for it. */
function takeSpare(): string {
  const spares = privateDir(homePath('cache', 'fifos'))
  const taken = homePath('cache', `${newNonce()}.fifo`)
  const take = (spare: string): boolean => unless(MISSING, () => renameSync(spare, taken) ?? true) ?? false
  if (entriesOf(spares).some(take)) return taken
  const batch = Array.from({ length: BATCH }, () => join(spares, newNonce()))
  const { status, stderr, error } = spawnSync('mkfifo', ['-m', '600', taken, ...batch], {
    stdio: ['ignore', 'ignore', 'pipe'],
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    encoding: 'utf8',
  })
  if (status === 0) return taken
  // A full or read-only disk fails this too, with an error that names the cause.
  closeSync(openSync(`${taken}.draft`, 'w'))
  rmSync(`${taken}.draft`)
  throw new HarnessError({
    code: 'system',
    message: `Could not make a named pipe in ${spares}: ${error?.message ?? stderr.split('\n')[0]}`,
    hint: 'Set HARNESS_HOME to a folder on a local disk',
  })
}
