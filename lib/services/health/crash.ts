import { SUSPECT } from '../../errors/line-kinds.ts'
import type { Line } from '../../errors/transcript.ts'
import type { Member } from '../../ownership/find.ts'
import { isBusy } from '../../process/busy.ts'
import { system } from '../../process/system/system.ts'
import { commandsOf } from '../ready/listener.ts'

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

/** A compiler's error in `file`. One of types is TypeScript's own, which stops no bundler. */
export interface Complaint extends Line {
  file: string
  isOfTypes: boolean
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
/** These have one too, but say nothing, or nothing of a failure, when the app ends in some ways. */
const OTHER_WATCHER = /\/nodemon(?:\.js)?(?: |$)|^\S*node --watch |^(?:\S*\/bin\/)?air(?: |$)/
/** These build the app as its sources change, and never serve it. */
const COMPILER = /\/(?:tsc|tsup|tsup-node|esbuild)(?:\.js)? (?:.* )?(?:-w|--watch)\b/
/** A helper that esbuild's library keeps for whichever program uses it. */
const HELPER = /\/esbuild --service=/
/** Of a core. With no error to go by, even a compiler that gets hardly any time must count as busy. */
const STIRRING_SHARE = 0.02
/** What a watcher prints when it can't load a change and keeps the old code running. `tsc --watch` alone runs none. */
const FAILED_BUILDS: { says: RegExp; under?: RegExp }[] = [
  // Beside SWC, which runs the new code anyway, Nest puts `TSC` before this line.
  { says: /(?<!TSC +)Found [1-9]\d* errors?\. Watching for file changes/, under: /\bnest(?:\.js)? start\b/ },
  { says: /failed to build, error/ }, // air
  { says: /\[vite\] server restart failed/ },
]
/** A watcher's word that it is trying again, which outdates all before it. */
const TRIES_AGAIN =
  /\b(?:restarting|reloading|rerunning|starting|building|change detected|file changed|performing system checks)\b|^\[Running\b/i
/** A compiler's place in a source, which has a line to itself or starts one. An app's log has it among other words. */
const PLACE = new RegExp(
  [
    String.raw`^(?:\[[^\]]*\]|[\w@/.-]+:[\w:-]+:|(?:\S+ )?\S+ +\|)? *`, // what concurrently, Turborepo or foreman puts first
    String.raw`(?:ERROR in |--> |[╭,][─-]\[|file: )?`,
    String.raw`([\w./@-]{1,200}\.[a-z]{1,6})(?::\d+:\d+|\(\d+,\d+\)| \d+:\d+)`, // `a.ts:4:6`, `a.ts(4,6)` or `a.js 4:6`
    String.raw`(?:$|:(?!\d)|\]|-\d| - error)`,
  ].join(''),
)
const MISSING_FILE = /Cannot find module|ENOENT|No such file/

/** Whether the app has died under its watcher: the output says so, and for `seconds` nothing happens to change that. */
export async function hasCrashed(subject: CrashSubject, seconds: number): Promise<boolean> {
  const lines = subject.lines()
  const sign = crashSignIn(lines)
  if (!sign) return false
  const own = (): Promise<Member[]> => ownProcesses(subject)
  const isProof = sign.from === 'watcher' || (sign.from === 'runtime' && !subject.trustsOnlyWatchers)
  const isDown = async (): Promise<boolean> =>
    isProof || (await childlessCommands(subject)).some((command) => SILENT_WATCHER.test(command))
  if (!(await isDown())) return false
  // Another service may still be building the missing file, and the watcher then starts the app again.
  const awaitsFile = lines.some(({ text }) => MISSING_FILE.test(text))
  if (await isBusy(awaitsFile ? () => subject.processes() : own, seconds)) return false
  return crashSignIn(subject.lines())?.number === sign.number && isDown()
}

/** Whether nothing but idle watchers is left of it for `seconds`, as when the app has called `exit` with no trace. */
export async function hasOnlyWatchers(subject: CrashSubject, seconds: number): Promise<boolean> {
  const isAppGone = async (): Promise<boolean> => {
    const commands = await childlessCommands(subject)
    return (
      commands.length > 0 &&
      commands.every((command) => [SILENT_WATCHER, OTHER_WATCHER, COMPILER].some((kind) => kind.test(command)))
    )
  }
  const lines = subject.lines()
  // Another service may yet build a missing file, which is for `hasCrashed` to judge.
  if (subject.trustsOnlyWatchers || lines.some(({ text }) => MISSING_FILE.test(text))) return false
  if (!(await isAppGone()) || (await isBusy(() => ownProcesses(subject), seconds, STIRRING_SHARE))) return false
  return subject.lines().at(-1)?.number === lines.at(-1)?.number && isAppGone()
}

/** Whether its watcher has failed to build the latest change, so that what answers is older code. */
export async function runsOldCode(subject: CrashSubject): Promise<boolean> {
  const lines = subject.lines()
  const build = FAILED_BUILDS.find(({ says }) => {
    const said = lines.findLastIndex(({ text }) => says.test(text))
    return said >= 0 && !lines.slice(said).some(isNewTry)
  })
  if (!build?.under) return Boolean(build)
  return (await commandsOf(await ownProcesses(subject))).some((command) => build.under?.test(command))
}

/** The last error that names a place in a source. A type checker's comes second, as it may run beside the real build. */
export function lastComplaint(lines: Line[]): Complaint | undefined {
  const complaints = lines.flatMap((line, index) => {
    const [, file] = PLACE.exec(line.text) ?? []
    if (!file) return []
    const [before, after] = [lines[index - 1]?.text ?? '', lines[index + 1]?.text ?? '']
    if (/\[WARNING\]|\bwarning(?:\[\w+\])?: /.test(/\berror\b/i.test(line.text) ? '' : before + line.text)) return []
    return { ...line, file, isOfTypes: /\bTS\d+:/.test(line.text) || /(?:^|[\]|:] +|^ +)TS\d+:/.test(after) }
  })
  return complaints.findLast(({ isOfTypes }) => !isOfTypes) ?? complaints.at(-1)
}

/** The best sign of a crash since the last try. */
export function crashSignIn(lines: Line[]): CrashSign | undefined {
  const latest = sinceLastTry(lines)
  const signs = [
    ['watcher', latest.findLast(({ text }) => WATCHER_SAYS.test(text))],
    ['runtime', latest.slice(-3).findLast(({ text }) => RUNTIME_SAYS.test(text))],
    ['anyone', latest.findLast(({ text }) => SUSPECT.test(text))],
  ] as const
  return signs.flatMap(([from, line]) => (line ? { ...line, from } : []))[0]
}

/** The output since its watcher last began to build or start it. */
export function sinceLastTry(lines: Line[]): Line[] {
  return lines.slice(lines.findLastIndex(isNewTry) + 1)
}

export function isNewTry({ text }: Line): boolean {
  return TRIES_AGAIN.test(text) && !/^\s/.test(text) && !SUSPECT.test(text) && !WATCHER_SAYS.test(text)
}

export async function ownProcesses(subject: CrashSubject): Promise<Member[]> {
  return (await subject.processes()).filter(({ name }) => name === subject.name)
}

async function childlessCommands(subject: CrashSubject): Promise<string[]> {
  const all = await ownProcesses(subject)
  const commands = await system.commands(all.map(({ pid }) => pid))
  const own = all.filter(({ pid }) => !HELPER.test(commands?.get(pid) ?? ''))
  return own.flatMap(({ pid }) => (own.some(({ parent }) => parent === pid) ? [] : (commands?.get(pid) ?? [])))
}
