import { simpleCommandsOf, starts } from './command.ts'
import { dots } from './formats/dots.ts'
import type { Format } from './formats/format.ts'
import { runnersIn } from './formats/formats.ts'
import { filteredToNothing } from './formats/node-spec.ts'
import { plain } from './formats/plain.ts'
import type { Trial } from './judge.ts'
import { CLOSING, CLOSING_LINES, readCommonWords } from './output/common-words.ts'
import type { Evidence } from './output/evidence.ts'
import type { Output } from './output/read.ts'
import type { Stretch } from './output/unclaimed.ts'
import type { Steps } from './steps.ts'

/** Why a run is red, and the next step. */
export interface Objection {
  reason: string
  hint?: string
  /** Replaces the count, which may include files that ran no test. */
  passed?: 0
}

interface Case extends Trial, Evidence {
  output: Output
  steps: Steps
  lines: string[]
  /** How many tests an unknown runner says that it ran. */
  ran?: number
}

/** How shells, env, Python, npm, Bundler and cargo say that a program isn't there. */
const NOT_FOUND =
  /^\S*sh(?:: (?:line )?\d+)?: (\S+): (?:(?:command )?not found|No such file or directory|Permission denied)$|^(?:zsh:\d+|bundler): command not found: (\S+)|^\S*env: ['‘]?([^\s'’]+)['’]?: No such file|^\S*python[\d.]*: No module named (\S+)|^npm (?:ERR!|error) Missing script: "(.+)"|^error: no such command: `(.+)`/
const BROKEN_PIPE = /^(?:BrokenPipeError:|Error: write EPIPE$)/
/** How a shell says that a signal ended a program. */
const CRASH =
  /(?:^|\d +|[.sS]{2})(Killed|Segmentation fault|Aborted|Abort trap|Bus error|Illegal instruction)(?:$|: \d+| {2}| \(core dumped\))/
const IDLE_MAKE = /^g?make: (?:Nothing to be done for )?[`'‘](.+)['’](?: is up to date)?\.$/
/** test-unit prints nothing at all if such a filter matches no test. */
const FILTER = /\s--(?:name|testcase|filter|grep)\b|\.rb\s+-[nt]/
const IF_WHOLE = 'If the run is whole, end it with a line such as "3 passed, 0 failed", or set report to its JUnit XML'
const UNTRIMMED = 'If head, tail or grep dropped the summary, leave that out: harness shortens the output itself'
/** With these, a known runner may rightly print no summary. */
const OTHER_REPORTER =
  /\s(?:-qq+|(?:-[Rf]\s*|--(?:reporters?|format(?:ter)?)[= ])(?!(?:d|p|doc\w*|progress|spec|dot|list|line|min|verbose|default)\b)\w|--?json|--(?:test-reporter|out|teamcity|no-output|no-summary|logger|version|clearCache))|(?<!2)>/

/** Why an exit code of 0, with no failure in a known runner's output, is still no proof that the tests passed. */
export function unproven(trial: Trial, output: Output, evidence: Evidence, steps: Steps): Objection | undefined {
  const hasKnownRun = evidence.runs.length > 0
  const isAllKnown = trial.reported || (hasKnownRun && steps.runners?.every((format) => format !== plain))
  const { failure, ran } = readCommonWords(isAllKnown ? [] : unknownText(output), {
    hasKnownRun,
    isOneRun: steps.codes === 'kept' && steps.runners !== undefined,
    ignoresCodes: steps.codes !== 'kept',
  })
  const lines = output.transcript.lines().map(({ text }) => text)
  const given = { ...trial, ...evidence, output, steps, ran, lines }
  // Dots with a failure among them did reach their summary if an unknown runner states one.
  const broken = evidence.breaks.find(({ certain, format }) => certain && !(failure && format === dots))
  const objection = broken ? brokeOff(broken.format) : notFound(given)
  if (objection) return objection
  if (failure) return { reason: `The command exited 0, but its output shows failures: ${failure}` }
  // Python and Node exit 1 when `head` has seen enough, as in `./info | head && mocha`.
  const wasCutOff = (): boolean => evidence.runs.length > 0 && given.lines.some((line) => BROKEN_PIPE.test(line))
  if (trial.outcome.pipedFailure && !wasCutOff()) return despiteExit(trial.outcome.pipedFailure)
  return lostOutput(given) ?? (trial.allowEmpty ? undefined : (mayHaveBrokenOff(given) ?? ranNone(given)))
}

export function isEmpty({ counts }: Evidence): boolean {
  return counts.passed === 0 && counts.flaky === 0
}

export function emptiness({ counts }: Evidence): string {
  return counts.skipped ? 'No tests ran: all were skipped' : 'No tests ran'
}

/** The output that no known runner accounts for. The unlabelled stream has every label's lines too. */
function unknownText({ accounts: [whole, ...labelled] }: Output): Stretch[] {
  const isOthers = (line: string): boolean => !labelled.some(({ label }) => line.startsWith(label))
  const rest = (whole?.unclaimed() ?? []).map((stretch) => ({ ...stretch, lines: stretch.lines.filter(isOthers) }))
  return [...rest, ...labelled.flatMap((account) => account.unclaimed())]
}

function despiteExit(fact: string, hint?: string): Objection {
  return { reason: `${fact}, though the command exited 0`, ...(hint && { hint }) }
}

function brokeOff({ name }: Format): Objection {
  const hint = 'Look for a test, or code under test, that ends the process or the run'
  return despiteExit(`${name} began and didn't finish`, hint)
}

/** Tests print such lines too, so after other tests have passed it counts only if it names a runner. */
function notFound({ runs, reported, lines }: Case): Objection | undefined {
  const hasPassed = runs.length > 0 || reported
  const isMissed = (format: Format): boolean => !runs.some((run) => run.format === format)
  const program = (hasPassed ? lines : lines.slice(lines.findLastIndex(isClosing) + 1))
    .map((line) => NOT_FOUND.exec(line)?.slice(1).join(''))
    .find((name) => name && (!hasPassed || runnersIn([name, `${name} test`]).some(isMissed)))
  return program ? despiteExit(`${program} could not be run`, 'Install it, or correct the command') : undefined
}

/** What a Node dropped may have been its failures, so a later program's summary doesn't make up for it. */
function lostOutput({ output, steps, runs, reported }: Case): Objection | undefined {
  const isOwnSummary = steps.codes === 'kept' && steps.runners?.length === 1 && runs.length > 0
  // A program that fills the pipe and then pauses looks the same, so codes that are only unseen are trusted here.
  const isEnded = (after: Stretch): boolean => Boolean(steps.codes !== 'lost' && readCommonWords([after]).ran)
  if (reported || isOwnSummary || output.accounts[0]?.afterOverflows().every(isEnded)) return undefined
  const hint = 'Start Node as `node`, not by its path, or set process.exitCode instead of calling process.exit'
  return despiteExit('Some of the output may be lost', hint)
}

/** What looks like a runner's progress, or a command that names a runner, with no summary to follow. */
function mayHaveBrokenOff(given: Case): Objection | undefined {
  const { command, output, runs, breaks, reported, lines } = given
  if (reported) return undefined
  // Package managers echo the script that they run, and make its recipe.
  const echo = /\bg?make\b/.test(command) ? /^(?:[>$] )?(.+)/ : /^[>$] (.+)/
  const echoed = lines.slice(0, 50).flatMap((line) => echo.exec(line)?.[1] ?? [])
  const commands = [command, ...echoed].flatMap(simpleCommandsOf)
  const called = runnersIn(commands.filter((simple) => !OTHER_REPORTER.test(simple)))
  const unheard = called.filter((format) => !format.reports && !runs.some((run) => run.format === format))
  const glimpsed = output.accounts.flatMap((account) => account.glimpsed)
  const begun = unheard.find((format) => glimpsed.includes(format.printsDots ? dots : format))
  const isTrimmed = commands.some((simple) => starts(simple, 'head|tail|grep'))
  if (begun) return { ...brokeOff(begun), ...(isTrimmed && { hint: UNTRIMMED }) }

  const isClosed = (): boolean => lines.slice(-CLOSING_LINES).some(isClosing)
  const [mute] = runs.length === 0 ? unheard : []
  if (mute && !isClosed()) return despiteExit(`${mute.name} printed no summary`, isTrimmed ? UNTRIMMED : IF_WHOLE)
  const [crash] = runs.length > 0 ? [] : lines.slice(-CLOSING_LINES).flatMap((line) => CRASH.exec(line)?.[1] ?? [])
  if (crash && !isClosed()) return despiteExit(`A program ended with "${crash}" before any summary`, IF_WHOLE)
  // A reporter that was asked for may print nothing but dots.
  if (breaks.length === 0 || runnersIn(commands).length > called.length) return undefined
  return despiteExit('The output shows tests under way and no summary', IF_WHOLE)
}

function ranNone(given: Case): Objection | undefined {
  const { command, runs, reported, lines } = given
  const isUncounted = runs.length === 0 && !reported
  // The last lines of a known runner's summary may count the tests that it skipped.
  const isAllEmpty = isEmpty(given) && (given.ran ?? 0) <= (given.counts.skipped ?? 0)
  const isSilent = lines.length === 0 && FILTER.test(command)
  if ((isUncounted && (given.ran === 0 || isSilent)) || isAllEmpty || filteredToNothing(command, lines)) {
    const hint = 'Check the filter and the paths. To accept an empty run, set allowEmpty: true'
    return { reason: emptiness(given), hint, passed: 0 }
  }
  const [, target] = IDLE_MAKE.exec(lines.findLast((line) => !/^g?make\S*: Leaving directory/.test(line)) ?? '') ?? []
  if (!target || !isUncounted) return undefined
  // In `make build && ./check`, it is the build that has nothing to do.
  if (!starts(simpleCommandsOf(command).at(-1) ?? '', 'g?make') && !/test|check|spec|e2e/.test(target)) return undefined
  const hint = `If a file or folder has that name, add .PHONY: ${target} to the Makefile`
  return { reason: `No tests ran: make had nothing to do for ${target}`, hint }
}

function isClosing(line: string): boolean {
  return line.search(CLOSING) >= 0
}
