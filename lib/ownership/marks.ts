/**
 * Every process that harness starts inherits a tag, `<nonce>.<name>`, in two ways: daemons such as nginx wipe
 * their environment but keep descriptors, and Python's children keep the environment but lose descriptors.
 */
export const MARK_VARIABLE = 'HARNESS_MARK'

/**
 * Above 15, or Node would close it for its children, and out of reach of a shell script's redirections. A stack
 * started from inside another sheds the outer mark by opening its own at the same number.
 */
export const MARK_DESCRIPTOR = 23

/** The folder, beside `owner.json`, of the files that the descriptors point at. */
export const MARK_FOLDER = 'groups'

/** The mark of supervisors and guardians. It belongs to no owner, so a search by ancestry stops at them. */
const NO_MARK = 'none'

/** The nonce of the owner that this process runs under, if any. */
export function inheritedNonce(): string | undefined {
  return /^(\w+)\./.exec(process.env[MARK_VARIABLE] ?? '')?.[1]
}

/** The environment for a supervisor or guardian: unmarked, and without options meant for the user's own Node. */
export function unmarkedEnv(): NodeJS.ProcessEnv {
  // Extra certificates add 30 ms to Node's start.
  return { ...process.env, [MARK_VARIABLE]: NO_MARK, NODE_OPTIONS: undefined, NODE_EXTRA_CA_CERTS: undefined }
}
