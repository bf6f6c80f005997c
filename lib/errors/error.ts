export interface ErrorFacts {
  /** A stable name for programs. `usage` and `config` mean that the user's input is at fault. */
  code: string
  /** One line of fact. */
  message: string
  /** The next step, ending in the command to copy where there is one. */
  hint?: string
  /** Quoted evidence, such as the end of a log. */
  detail?: string[]
}

/** The one error type. Anything else that reaches the user is a bug or a failing machine. */
export class HarnessError extends Error {
  override readonly name = 'HarnessError'
  readonly code: string
  readonly hint: string | undefined
  readonly detail: string[]

  constructor({ code, message, hint, detail = [] }: ErrorFacts) {
    super(message)
    this.code = code
    this.hint = hint
    this.detail = detail
    // Test runners print an error's stack, so library users get the evidence and the hint too.
    this.stack = this.stack?.replace(message, () => [message, ...detail, ...(hint ? [hint] : [])].join('\n  '))
  }
}

const SYSTEM_HINTS: Record<string, string> = {
  ENOSPC: 'Free some disk space, then try again',
  EDQUOT: 'Free some disk space, then try again',
  EROFS: 'Make that path writable, or set HARNESS_HOME to a folder that is',
  EACCES: 'Check the permissions of that path, or set HARNESS_HOME to a folder that you can write',
  EPERM: 'Check the permissions of that path, or set HARNESS_HOME to a folder that you can write',
  ENOTDIR: 'A file is in the way of that folder: move it, or set HARNESS_HOME to another folder',
}

const NO_PARENT_HINT = 'Check that no link on that path leads nowhere, or set HARNESS_HOME to another folder'

/** Plain facts about anything thrown, fit to print or to send to another process. */
export function factsOf(error: unknown): ErrorFacts {
  if (error instanceof HarnessError) {
    return { code: error.code, message: error.message, hint: error.hint, detail: error.detail }
  }
  const message = error instanceof Error ? error.message : String(error)
  const hint = /^ENOENT: .*, mkdir /.test(message) ? NO_PARENT_HINT : SYSTEM_HINTS[codeOf(error) ?? '']
  if (hint) return { code: 'system', message, hint }
  return { code: 'unexpected', message, hint: 'To see where this came from, run it again with HARNESS_DEBUG=1' }
}

export function codeOf(error: unknown): string | undefined {
  return typeof error === 'object' && error && 'code' in error ? String(error.code) : undefined
}
