import { shapeOf } from '../errors/line-kinds.ts'
import { linesOf } from '../errors/plain-text.ts'
import { quoteFailure } from '../errors/quote.ts'
import type { Outcome } from './execute.ts'
import { runnersIn } from './formats/formats.ts'
import { evidenceIn, type Evidence, type Reported } from './output/evidence.ts'
import { failuresOf } from './output/failures.ts'
import type { Output } from './output/read.ts'
import { relative } from './output/tidy.ts'
import { simpleCommandsOf } from './command.ts'
import { stepsOf, type Steps } from './steps.ts'
import { emptiness, isEmpty, unproven } from './unproven.ts'
import { NO_COUNTS, NOTHING_TO_SHOW, type Failure, type Verdict } from './verdict.ts'

/** What is known of a run apart from its output. */
export interface Trial {
  command: string
  cwd: string
  root: string
  outcome: Outcome
  allowEmpty: boolean
  reported?: Reported
}

export type Judgement = Omit<Verdict, 'suite' | 'command' | 'startedAt' | 'log'>

/** With these, a runner runs no test, even if it prints a summary. */
const LISTS =
  /(?:\s(?:--(?:list|listTests|list-tests|collect-?only|co|dry-run|show-only)|-list)|\bctest\b.*\s-N)(?:[\s=][^;&|]*)?$/
/** With a value, `-h` names a host. */
const MAY_EXPLAIN =
  /\s(?:-h(?!\s+[\w$"'/])|--(?:help|version|fixtures|markers|showConfig|no-run)|list|help)(?:\s[^;&|]*)?$/
const EXPLAINS = /^(?:usage:|Listing tests:|\d+ tests? collected)/im
const WATCHES = /(?:wait|watch)ing for (?:file )?changes|Watch Usage|press h to show help|\s--watch(?:All)?(?:\s|$)/i
/** Bytes of the log to quote where its runner is known, and has said most of what there is to say. */
const SHORT_EXCERPT = 2500

/** A failing exit code is red. An exit code of 0 is green unless the output speaks against it. */
export function judge(trial: Trial, output: Output): Judgement {
  const { command, root, outcome, reported } = trial
  const { ending, leaks, seconds } = outcome
  const steps: Steps = ending.code === 0 && output.transcript.opening ? stepsOf(command, trial.cwd) : { codes: 'lost' }
  const sole = steps.codes === 'kept' && steps.runners?.length === 1 ? steps.runners[0] : undefined
  const evidence = evidenceIn(output, sole, reported)
  const facts = { ...evidence.counts, ...NOTHING_TO_SHOW, leaked: leaks.length, leaks, seconds }
  const green: Judgement = { verdict: 'passed', exitCode: 0, ...facts }

  const looksGreen = ending.code === 0 && !evidence.failing
  if (looksGreen && isListing(command, output, evidence)) {
    return { ...green, ...NO_COUNTS, verdict: null, excerpt: output.transcript.opening }
  }
  const objection = looksGreen && unproven(trial, output, evidence, steps)
  // A known runner found no test, and an unknown one beside it did.
  if (looksGreen && !objection) return isEmpty(evidence) && !trial.allowEmpty ? { ...green, ...NO_COUNTS } : green

  const { failures, omitted } = failuresOf(evidence.reports, root)
  const isExplained = ending.kind === 'exit' && explainsAll(evidence, failures)
  const excerpt = isExplained ? '' : excerptOf(output, evidence, failures, root)
  const hang = output.accounts.findLast((account) => account.hang)?.hang
  return {
    ...green,
    verdict: ending.kind === 'timeout' ? 'timeout' : 'failed',
    exitCode: ending.code || 1,
    reason: reasonOf(outcome, evidence, hang ? ` at ${relative(hang, root)}` : ''),
    hint: ending.kind === 'timeout' ? timeoutHint(trial, evidence, excerpt, hang) : null,
    ...objection,
    failures,
    omitted: omitted + output.dropped,
    excerpt,
  }
}

function isListing(command: string, { transcript: { opening } }: Output, { runs, breaks }: Evidence): boolean {
  if (!opening) return false
  const commands = simpleCommandsOf(command)
  // In `vitest run && npm pack --dry-run`, the option is another program's.
  const isOthers = commands.length > 1 && runs.length + breaks.length > 0 && runnersIn(commands.slice(-1)).length === 0
  if (isOthers) return false
  const explains = MAY_EXPLAIN.test(command) || EXPLAINS.test(opening.slice(0, 500))
  return LISTS.test(command) || (runs.length === 0 && explains)
}

/** Whether the failures account for everything that went wrong. */
function explainsAll({ runs, breaks, failing, counts }: Evidence, failures: Failure[]): boolean {
  const isTold = runs.every((run) => !run.failing || run.reports.length > 0 || !run.counts?.failed)
  const isWhole = isTold || failures.reduce((sum, { count }) => sum + count, 0) >= (counts.failed ?? Infinity)
  const isDetailed = failures.some(({ message, output }) => message || output)
  return failing && isWhole && isDetailed && !breaks.some(({ certain }) => certain)
}

function excerptOf({ transcript }: Output, { runs }: Evidence, failures: Failure[], root: string): string {
  const shown = new Set(failures.flatMap(({ message, output }) => linesOf(`${message}\n${output}`).map(shapeOf)))
  const without = (line: string): boolean => shown.size > 0 && shown.has(shapeOf(relative(line, root)))
  const bytes =
    failures.length > 0 || runs.some(({ counts }) => counts?.passed && !counts.failed) ? SHORT_EXCERPT : undefined
  return relative(quoteFailure(transcript, { bytes, without }).join('\n'), root)
}

function reasonOf({ ending }: Outcome, evidence: Evidence, where: string): string | null {
  switch (ending.kind) {
    case 'timeout':
      return `Timed out after ${ending.seconds}s${where}`
    case 'interrupt':
      return `Interrupted by ${ending.signal}${where}`
    case 'signal':
      return `The command was ended by ${ending.signal}`
    case 'removal':
      return 'The worktree was removed'
    case 'exit':
      if (ending.code === 0) return 'The command exited 0, but its output shows failures'
      if (evidence.counts.failed || evidence.counts.errors) return null
      return `${isEmpty(evidence) && !evidence.failing ? `${emptiness(evidence)}, and the` : 'The'} command exited ${ending.code}`
  }
}

function timeoutHint({ command, outcome }: Trial, { runs, breaks }: Evidence, excerpt: string, hang?: string): string {
  if (WATCHES.test(`${excerpt}\n${command}`)) return 'It looks like watch mode. Use a command that runs once, and exits'
  if (runs.length > 0 && breaks.length === 0 && !hang && !outcome.answered) {
    return 'It printed a summary but never exited: it looks like watch mode, or a server or timer was left open'
  }
  return 'If the tests only need longer, raise timeout in the config, or run harness test --timeout SECONDS'
}
