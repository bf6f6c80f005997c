import { existsSync, readFileSync, readlinkSync } from 'node:fs'
import { MISSING, unless } from '../errors/expected.ts'
import { showsOurPids } from './system/proc.ts'

/** What confines this command, and ends or cuts off whatever the command leaves running. */
export interface Sandbox {
  /** Such as `Codex's sandbox`. */
  name: string
  /** Whether `init --outside-sandbox` can exempt harness from it. */
  hasRules?: boolean
}

const PID_NAMESPACE: Sandbox = { name: "this command's pid namespace" }
const CODEX: Sandbox = { name: "Codex's sandbox", hasRules: true }

/** The variables with which each tool announces its sandbox. */
const ANNOUNCED: [RegExp, Sandbox][] = [
  [/^CODEX_SANDBOX$/, CODEX],
  [/^SANDBOX_RUNTIME$/, { name: "Claude Code's sandbox-runtime", hasRules: true }],
  [/^CURSOR_SANDBOX$/, { name: "Cursor's sandbox", hasRules: true }],
]

/** Programs that are pid 1 in a pid namespace made for one command. */
const WRAPPERS = /^(bwrap|firejail|nsjail)$/

let found: [Sandbox | undefined] | undefined

export function currentSandbox(): Sandbox | undefined {
  return (found ??= [announced() ?? observed()])[0]
}

/** The same, if it may deny the network or a write. Under `docker run IMAGE bin/test`, nothing is denied. */
export function restrictingSandbox(): Sandbox | undefined {
  return currentSandbox() === PID_NAMESPACE ? undefined : currentSandbox()
}

/** What to do about a command that can't work in the sandbox. harness never works round one. */
export function remedyFor({ hasRules }: Sandbox, what: string = 'this command'): string {
  const approve = `Ask the user to approve running ${what} outside the sandbox`
  // It names no command, since an agent would run it.
  return hasRules ? `${approve}. They can allow that for good: see docs/sandboxes.md in worktree-harness` : approve
}

function announced(): Sandbox | undefined {
  const names = Object.keys(process.env).filter((name) => name.includes('SANDBOX') && process.env[name])
  return ANNOUNCED.find(([pattern]) => names.some((name) => pattern.test(name)))?.[1]
}

/** A pid namespace ends with its first process. A container's or a terminal session's lasts, and doesn't count. */
function observed(): Sandbox | undefined {
  if (process.platform !== 'linux') return undefined
  if (read('/proc/1/cmdline')?.includes('codex-linux-sandbox')) return CODEX
  // Codex sets this for a command that the user has approved to run outside its sandbox too.
  if (process.env.CODEX_SANDBOX_NETWORK_DISABLED && isConfined()) return CODEX
  // A container has a /proc of its own. A sandbox inside one may not be allowed to mount another.
  if (process.pid === 1 || !showsOurPids()) return PID_NAMESPACE
  const init = read('/proc/1/comm')?.trim() ?? ''
  if (!WRAPPERS.test(init) || existsSync('/.flatpak-info') || isTerminalSession()) return undefined
  return { name: `this ${init} sandbox` }
}

/** Whether this process has given up privileges, as every sandbox requires, beyond what its container has. */
function isConfined(): boolean {
  const [own, init] = ['self', '1'].map((pid) =>
    read(`/proc/${pid}/status`)
      ?.match(/^(NoNewPrivs|Seccomp_filters):.*/gm)
      ?.join(),
  )
  return /NoNewPrivs:\s+1/.test(own ?? '') && own !== init
}

/** Whether the sandbox's own command is a program that a person is typing into, such as a shell or an agent. */
function isTerminalSession(): boolean {
  const command = parseInt(read('/proc/1/task/1/children') ?? '') || 2
  const input = unless([...MISSING, 'EACCES', 'EPERM'], () => readlinkSync(`/proc/${command}/fd/0`)) ?? ''
  const isScript = /^\S*sh\0-\w*c\0/.test(read(`/proc/${command}/cmdline`) ?? '')
  return command !== process.pid && !isScript && /^\/dev\/(pts|tty|console)/.test(input)
}

function read(file: string): string | undefined {
  return unless([...MISSING, 'EACCES', 'EPERM', 'ESRCH'], () => readFileSync(file, 'utf8'))
}
