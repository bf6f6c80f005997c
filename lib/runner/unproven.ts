import { dots } from './formats/dots.ts'
import type { Format } from './formats/format.ts'
import { FORMATS } from './formats/formats.ts'
import { filteredToNothing } from './formats/node-spec.ts'
import { CLOSING } from './output/closing.ts'
import type { Evidence } from './output/evidence.ts'
import type { Output } from './output/read.ts'
import { simpleCommandsOf, starts } from './shell-command.ts'

/** Why a run is red, and the next step. */
export interface Objection {
  reason: string
  hint?: string
  /** Replaces the count, which may include files that ran no test. */
  passed?: 0
}

interface Case {
  command: string
  output: Output
  evidence: Evidence
  /** Whether a JUnit report tells what ran. */
  isReported: boolean
  allowEmpty: boolean
}

/** How shells, env, Python, npm, Bundler and cargo say that a program isn't there. */
const NOT_FOUND =
  /^\S*sh(?:: (?:line )?\d+)?: (\S+): (?:(?:command )?not found|No such file or directory|Permission denied)$|^(?:zsh:\d+|bundler): command not found: (\S+)|^\S*env: ['‘]?([^\s'’]+)['’]?: No such file|^\S*python[\d.]*: No module named (\S+)|^npm (?:ERR!|error) Missing script: "(.+)"|^error: no such command: `(.+)`/
const IDLE_MAKE = /^g?make: (?:Nothing to be done for [`'‘](.+)['’]|[`'‘](.+)['’] is up to date)\.$/
/** A line of nothing but counts, such as `1 test failed` or `3 successes / 1 failure / 0 errors : 0.2 seconds`. */
const COUNTS =
  /^\W*(?:\w+:? +)?\d+ [a-z]+(?: [a-z]+)?(?:(?:, | [/|] | \()\d+ [a-z]+(?: [a-z]+)?\)?)*(?: (?:in|:) [\d.]+ ?[a-z]+)?\.?$/i
const SOME_FAILED = /\b[1-9]\d* (?:(?:tests?|specs?|checks?|cases?) )?(?:failed|failing|failures?)(?! [a-z]{3})/i
/** How far from the end an unknown runner's summary may be. */
const CLOSING_LINES = 20
/** With these, a known runner may rightly print no summary. */
const OTHER_REPORTER =
  /\s(?:-qq+|(?:-[Rf]\s*|--(?:reporters?|format(?:ter)?)[= ])(?!(?:d|p|doc\w*|progress|spec|dot|list|line|min|verbose|default)\b)\w|--?json|--(?:test-reporter|out|teamcity|no-output|no-summary|logger|version|clearCache))|(?<!2)>/

/** Why an exit code of 0, with no failure in the output, is still no proof that the tests passed. */
export function unproven(given: Case): Objection | undefined {
  const lines = given.output.transcript.lines().map(({ text }) => text)
  const certain = given.evidence.breaks.find((broken) => broken.certain)
  if (certain) return brokeOff(certain.format)
  const objection = notFound(given, lines) ?? countsFailures(given, lines)
  return objection ?? (given.allowEmpty ? undefined : (mayHaveBrokenOff(given, lines) ?? ranNone(given, lines)))
}

export function isEmpty({ counts }: Evidence): boolean {
  return counts.passed === 0 && counts.flaky === 0
}

export function emptiness({ counts }: Evidence): string {
  return counts.skipped ? 'No tests ran: all were skipped' : 'No tests ran'
}

function brokeOff({ name }: Format): Objection {
  return {
    reason: `${name} began and didn't finish, though the command exited 0`,
    hint: 'Look for a test, or code under test, that ends the process or the run',
  }
}

/** Tests print such lines too, so after other tests have passed it counts only if it names a runner. */
function notFound({ evidence, isReported }: Case, lines: string[]): Objection | undefined {
  const hasPassed = evidence.runs.length > 0 || isReported
  for (const line of hasPassed ? lines : lines.slice(lines.findLastIndex(isClosing) + 1)) {
    const program = NOT_FOUND.exec(line)?.slice(1).join('')
    const isMissed = (format: Format): boolean => !evidence.runs.some((run) => run.format === format)
    if (!program || (hasPassed && !runnersIn([program, `${program} test`]).some(isMissed))) continue
    return {
      reason: `${program} could not be run, though the command exited 0`,
      hint: 'Install it, or correct the command',
    }
  }
  return undefined
}

/** The summary of a runner that harness doesn't know. Beside a known one, it is more likely what a test printed. */
function countsFailures({ evidence, isReported }: Case, lines: string[]): Objection | undefined {
  if (evidence.runs.length > 0 || isReported) return undefined
  const summary = lines.slice(-CLOSING_LINES).findLast((line) => COUNTS.test(line) && SOME_FAILED.test(line))
  return summary ? { reason: `The command exited 0, but its output shows failures: ${summary.trim()}` } : undefined
}

/** What looks like a runner's progress, or a command that names a runner, with no summary to follow. */
function mayHaveBrokenOff({ command, output, evidence, isReported }: Case, lines: string[]): Objection | undefined {
  if (isReported) return undefined
  // Package managers echo the script that they run.
  const echoed = lines.slice(0, 50).flatMap((line) => /^[>$] (.+)/.exec(line)?.[1] ?? [])
  const commands = [command, ...echoed].flatMap(simpleCommandsOf)
  const called = runnersIn(commands.filter((simple) => !OTHER_REPORTER.test(simple)))
  const unheard = called.filter((format) => !format.reports && !evidence.runs.some((run) => run.format === format))
  const glimpsed = output.accounts.flatMap((account) => account.glimpsed)
  const begun = unheard.find((format) => glimpsed.includes(format.printsDots ? dots : format))
  if (begun) return brokeOff(begun)

  const hint =
    'If the run is whole, end its output with a line such as "3 passed, 0 failed", or set report to its JUnit XML'
  const [mute] = evidence.runs.length === 0 && !lines.slice(-CLOSING_LINES).some(isClosing) ? unheard : []
  if (mute) return { reason: `${mute.name} printed no summary, though the command exited 0`, hint }
  // A reporter that was asked for may print nothing but dots.
  if (evidence.breaks.length === 0 || runnersIn(commands).length > called.length) return undefined
  return { reason: 'The output shows tests under way and no summary, though the command exited 0', hint }
}

function ranNone({ command, evidence, isReported }: Case, lines: string[]): Objection | undefined {
  if (isEmpty(evidence) || filteredToNothing(command, lines)) {
    const hint = 'Check the filter and the paths. To accept an empty run, set allowEmpty: true'
    return { reason: emptiness(evidence), hint, passed: 0 }
  }
  const last = lines.findLast((line) => !/^g?make\S*: Leaving directory/.test(line))
  const target = IDLE_MAKE.exec(last ?? '')
    ?.slice(1)
    .join('')
  if (!target || evidence.runs.length > 0 || isReported) return undefined
  // In `make build && ./check`, it is the build that has nothing to do.
  const endsInMake = starts(simpleCommandsOf(command).at(-1) ?? '', 'g?make')
  if (!endsInMake && !/test|check|spec|e2e/.test(target)) return undefined
  return {
    reason: `No tests ran: make had nothing to do for ${target}`,
    hint: `If a file or folder has that name, add .PHONY: ${target} to the Makefile`,
  }
}

/** The known runners that these simple commands start. */
export function runnersIn(commands: string[]): Format[] {
  return FORMATS.filter(({ program }) => program && commands.some((simple) => starts(simple, program)))
}

function isClosing(line: string): boolean {
  return line.search(CLOSING) >= 0
}
