import { SUSPECT } from '../../errors/line-kinds.ts'
import type { Line } from '../../errors/transcript.ts'
import type { Member } from '../../ownership/find.ts'
import { isBusy } from '../../process/busy.ts'
import { system } from '../../process/system/system.ts'

/** A service that may run under a watcher, which outlives the app. */
export interface CrashSubject {
  name: string
  /** Its latest output, without colours. A later line has a higher number. */
  lines(): Line[]
  /** The processes of its whole stack. */
  processes(): Promise<Member[]>
  /** Whether only its watcher can prove a crash, since a program that it runs may die without the app. */
  trustsOnlyWatchers: boolean
}

/** The line that tells of a crash, and who printed it. */
export interface CrashSign extends Line {
  from: 'watcher' | 'runtime' | 'anyone'
}

/** Enough for the longest trace between a watcher's word and the end of the output. */
export const CRASH_LINES = 200

const WATCHER_SAYS = new RegExp(
  [
    String.raw`Failed running '`, // node --watch
    String.raw`\[nodemon\] app crashed`,
    String.raw`^Exception in thread django-main-thread`,
    String.raw`^Process SpawnProcess-\d+:`, // uvicorn --reload
    String.raw`Process Exit with Code:? [1-9]|failed to build, error`, // air
    String.raw`Process failed\. Restarting on file change`, // deno --watch
    String.raw`\[Finished running\. Exit status: [1-9]`, // cargo watch
    String.raw`\[Command (?:exited with [1-9]|killed by)`, // watchexec
    String.raw`Waiting for a file to change before restarting`, // dotnet watch
  ].join('|'),
)
/** What Node, Bun and `go run` print last as a program dies. */
const RUNTIME_SAYS = /(?:^|[\]|] )(?:Node\.js v\d+\.\d+\.\d+$|Bun v\d+\.\d+\.\d+ \(|exit status \d+$)/
/** These say nothing of a crash, but have a child for as long as the app runs. */
const SILENT_WATCHER = /\b(?:tsx(?:\/dist\/cli\.mjs)? watch|nest(?:\.js)? start|watchmedo auto-restart|entr -\w*r)\b/
/** A watcher's word that it is trying again, which outdates all before it. */
const TRIES_AGAIN =
  /\b(?:restarting|reloading|rerunning|starting|building|change detected|file changed|performing system checks)\b|^\[Running\b/i
const MISSING_FILE = /Cannot find module|ENOENT|No such file/

/** Whether the app has died under its watcher: the output says so, and for `seconds` nothing happens to change that. */
export async function hasCrashed(subject: CrashSubject, seconds: number): Promise<boolean> {
  const lines = subject.lines()
  const sign = crashSignIn(lines)
  if (!sign) return false
  const own = async (): Promise<Member[]> => (await subject.processes()).filter(({ name }) => name === subject.name)
  const isProof = sign.from === 'watcher' || (sign.from === 'runtime' && !subject.trustsOnlyWatchers)
  const isDown = async (): Promise<boolean> => isProof || hasChildlessWatcher(await own())
  if (!(await isDown())) return false
  // Another service may still be building the missing file, and the watcher then starts the app again.
  const awaitsFile = lines.some(({ text }) => MISSING_FILE.test(text))
  if (await isBusy(awaitsFile ? () => subject.processes() : own, seconds)) return false
  return crashSignIn(subject.lines())?.number === sign.number && isDown()
}

/** The best sign of a crash since the last try. */
export function crashSignIn(lines: Line[]): CrashSign | undefined {
  const isNewTry = ({ text }: Line): boolean =>
    TRIES_AGAIN.test(text) && !/^\s/.test(text) && !SUSPECT.test(text) && !WATCHER_SAYS.test(text)
  const latest = lines.slice(lines.findLastIndex(isNewTry) + 1)
  const signs = [
    ['watcher', latest.findLast(({ text }) => WATCHER_SAYS.test(text))],
    ['runtime', latest.slice(-3).findLast(({ text }) => RUNTIME_SAYS.test(text))],
    ['anyone', latest.findLast(({ text }) => SUSPECT.test(text))],
  ] as const
  return signs.flatMap(([from, line]) => (line ? { ...line, from } : []))[0]
}

async function hasChildlessWatcher(processes: Member[]): Promise<boolean> {
  const childless = processes.filter(({ pid }) => !processes.some(({ parent }) => parent === pid))
  const commands = await system.commands(childless.map(({ pid }) => pid))
  return [...(commands?.values() ?? [])].some((command) => SILENT_WATCHER.test(command))
}
