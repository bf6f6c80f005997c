import { hasProc } from '../process/system/system.ts'

/**
 * Every process that harness starts inherits a tag, `<nonce>.<name>`, in up to three ways. Daemons such as nginx wipe
 * their environment but keep descriptors, Python's children lose descriptors, and only a new login resets a limit.
 */
export const MARK_VARIABLE = 'HARNESS_MARK'

/**
 * Above 15, or Node would close it for its children, and out of reach of a shell script's redirections. A stack
 * started from inside another sheds the outer mark by opening its own at the same number. The next descriptor is the
 * lifeline of the owner's processes.
 */
export const MARK_DESCRIPTOR = 23

/** The folder, beside `owner.json`, of the files that the descriptors point at. */
export const MARK_FOLDER = 'groups'

/** The mark of supervisors and guardians. It belongs to no owner, so a search by ancestry stops at them. */
const NO_MARK = 'none'

/** Their last argument, since macOS hides the environment of its own shell. */
export const NO_MARK_ARGUMENT: string = `${MARK_VARIABLE}=${NO_MARK}`

/** Limits from here up are marks. Nobody sets one so high, and twice this is still exact as a number. */
const FIRST_LIMIT = 2 ** 52
const NAMES_PER_OWNER = 2 ** 16

/** A program may have blanked the variable, or used it for something else. */
export function isTag(value: string): boolean {
  return value === NO_MARK || /^[\da-f]+\./.test(value)
}

/** The nonce of the owner that this process runs under, if any. */
export function inheritedNonce(): string | undefined {
  return /^(\w+)\./.exec(process.env[MARK_VARIABLE] ?? '')?.[1]
}

/** The environment for a supervisor or guardian: unmarked, and without options meant for the user's own Node. */
export function unmarkedEnv(): NodeJS.ProcessEnv {
  // Extra certificates add 30 ms to Node's start.
  return { ...process.env, [MARK_VARIABLE]: NO_MARK, NODE_OPTIONS: undefined, NODE_EXTRA_CA_CERTS: undefined }
}

/**
 * On Linux, runs a program with its tag as the soft limit on file locks. The kernel ignores that limit, but passes it
 * on to every descendant and shows it in /proc. bash calls it -x, and dash -w.
 */
export function withLimitMark(command: string[], nonce: string, name: string): string[] {
  if (!hasProc) return command
  const limit = limitOf(nonce, name)
  const set = `{ ulimit -S -w ${limit} || ulimit -S -x ${limit}; } 2>/dev/null`
  const [file, flag, script, ...rest] = command
  // Most programs are a line of sh, which then needs no second shell.
  if (file === '/bin/sh' && flag === '-c') return [file, flag, `${set}; ${script}`, ...rest]
  return ['/bin/sh', '-c', `${set}; exec "$@"`, 'sh', ...command]
}

/** The tag that a limit stands for, given one owner's nonce and the names of its groups. */
export function tagOfLimit(limit: number, nonce: string, names: string[]): string | undefined {
  if (limit < FIRST_LIMIT || limit >= 2 * FIRST_LIMIT) return undefined
  if (limit - (limit % NAMES_PER_OWNER) !== limitOf(nonce, '')) return NO_MARK
  return `${nonce}.${names.find((name) => limitOf(nonce, name) === limit) ?? ''}`
}

function limitOf(nonce: string, name: string): number {
  const hash = Buffer.from(name).reduce((sum, byte) => (sum * 251 + byte) % (NAMES_PER_OWNER - 15), 0)
  return FIRST_LIMIT + parseInt(nonce.slice(0, 9), 16) * NAMES_PER_OWNER + hash
}
