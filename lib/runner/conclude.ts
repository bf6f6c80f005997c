import { relative } from 'node:path'
import type { Project, Suite } from '../config/project.ts'
import { codeOf, factsOf } from '../errors/error.ts'
import type { SocketFinding } from '../isolation/finding.ts'
import { writableWorktreeDir } from '../ownership/folders.ts'
import { remedyFor, restrictingSandbox } from '../process/sandbox.ts'
import { focusedTests, shortfall } from './approvals/left-out.ts'
import { differences, type Pins } from './approvals/pins.ts'
import { inheritedFilters } from './approvals/runner-variables.ts'
import { recordFailures, withBaseFailuresMarked } from './base-failures.ts'
import type { Executed } from './execute.ts'
import { withPlacesFromRoot } from './files/places.ts'
import type { FileObserver } from './files/state.ts'
import { runnersIn } from './formats/formats.ts'
import { judge } from './judge.ts'
import { serviceLogOf, type Conclusion } from './last.ts'
import type { Reported } from './output/evidence.ts'
import type { Output } from './output/read.ts'
import { literal } from './output/text.ts'
import { simpleCommandsOf, type Invocation } from './command.ts'
import type { Objection } from './unproven.ts'
import type { Verdict } from './verdict.ts'

/** What a run was asked to do, and in which surroundings. */
export interface TestRun extends Invocation {
  project: Project
  /** The suite's place in the config. */
  key: string
  suite: Suite
  /** The suite's own command, the same with arguments, or one given with `--run`. */
  extent: 'whole' | 'part' | 'other'
  hasStack: boolean
  /** The folders of the worktrees inside this one. */
  nested: string[]
  /** `before` is what differed from the pins when the run began. */
  approvals?: { pins: Pins; project: Project; before: string[] }
  files: FileObserver
  /** When the command started, in epoch milliseconds. */
  since: number
  /** The connections that its processes made to the wrong stack or server. */
  faults: SocketFinding[]
}

type About = Pick<Verdict, 'suite' | 'startedAt' | 'log'>

/** How programs report what a sandbox refuses. The last is Node's server with no address, as under supertest. */
const REFUSAL = /\b(EPERM|EROFS)\b|operation not permitted|read-only file system|null \(reading 'port'\)/i

/** Judges a run by its exit code, output and reports, holds it to its approvals, and adds what explains a red one. */
export async function conclude(run: TestRun, { outcome, output }: Executed, about: About): Promise<Conclusion> {
  const { command, suite } = run
  const { root } = run.project.worktree
  const isRemoved = outcome.ending.kind === 'removal'
  const { reported, objection } = isRemoved ? {} : await reportsOf(run, output)
  const judgement = judge({ command, cwd: run.cwd, root, outcome, allowEmpty: suite.allowEmpty, reported }, output)
  const hint = judgement.hint ?? (judgement.verdict === 'failed' ? sandboxHint(output) : undefined) ?? null
  const judged = { ...judgement, ...about, command, hint }
  const files = await run.files.finish(judged.verdict === 'failed')
  if (isRemoved) return { verdict: judged }

  const unapproved = await unapprovedIn(run, output, judged)
  const changed = unapproved.length > 0 ? { reason: 'Approved tests have changed' } : undefined
  const doubt = judged.verdict === null ? undefined : (foreignTests(run, output) ?? replay(run, output) ?? objection)
  const fault = run.faults[0] ?? (run.hasStack ? await (await import('./stack-clues.ts')).stackFault(run) : undefined)
  const verdict = { ...withObjection(withFault(judged, fault), doubt ?? changed), unapproved }
  if (verdict.verdict === null) return { verdict }

  const dir = writableWorktreeDir(run.project.worktree)
  const failures = await withPlacesFromRoot(verdict.failures, root, run.cwd)
  const marked = await withBaseFailuresMarked(failures, root, dir, files.state)
  if (files.state && outcome.ending.kind === 'exit' && !fault)
    recordFailures(dir, files.state, { ...verdict, failures })
  const clues = verdict.verdict !== 'passed' && run.hasStack ? await stackClues(run, output, verdict) : {}
  return { verdict: { ...verdict, failures: marked, ...clues }, files }
}

/** An objection makes a run red. One that is red already keeps its reason. */
function withObjection(verdict: Verdict, objection: Objection | undefined): Verdict {
  if (!objection) return verdict
  if (verdict.exitCode !== 0) return { ...verdict, hint: verdict.hint ?? objection.hint ?? null }
  return { ...verdict, verdict: 'failed', exitCode: 1, excerpt: '', ...objection }
}

/** A run that is red already is told of the fault too, since that may be the cause. */
function withFault(verdict: Verdict, fault: SocketFinding | undefined): Verdict {
  if (!fault) return verdict
  const { message, hint } = fault
  if (verdict.exitCode === 0) return withObjection(verdict, { reason: message, hint })
  return { ...verdict, hint: `${message}. ${hint}` }
}

/** The JUnit XML that the suite names, or else that which its runners write unasked. */
async function reportsOf(run: TestRun, output: Output): Promise<{ reported?: Reported; objection?: Objection }> {
  const { suite, cwd, extent } = run
  const seen = output.accounts.flatMap(({ runs, breaks }) => [...runs, ...breaks].map(({ format }) => format))
  const writers = [...seen, ...runnersIn(simpleCommandsOf(run.command))].filter(({ reports }) => reports)
  const named = suite.report ?? []
  const globs = named.length > 0 ? named : [...new Set(writers.flatMap(({ reports = [] }) => reports))]
  if (globs.length === 0) return {}
  const { readReports } = await import('./junit.ts')
  const from = named.length > 0 ? run.project.worktree.root : cwd
  try {
    const results = await readReports({ globs, cwd: from, outside: run.nested, since: run.files.since })
    if (results) return { reported: { ...results, replaces: (format) => named.length > 0 || writers.includes(format) } }
  } catch (error) {
    if (codeOf(error) !== 'report') throw error
    const { message, hint } = factsOf(error)
    return { objection: { reason: message, hint } }
  }
  if (named.length === 0 || extent === 'other') return {}
  const hint = `Have the command write JUnit XML to ${named.join(' or ')}, or correct ${run.key}.report`
  return { objection: { reason: 'The run wrote no report', hint } }
}

async function unapprovedIn(run: TestRun, output: Output, verdict: Verdict): Promise<string[]> {
  const { approvals, project, key } = run
  const { root } = project.worktree
  const isWhole = run.extent === 'whole' && (verdict.verdict === 'passed' || Boolean(verdict.failed))
  const short = isWhole ? shortfall(writableWorktreeDir(project.worktree), root, key, verdict, approvals?.pins) : []
  if (!approvals) return []
  const runners = output.accounts.flatMap(({ runs }) => runs.map(({ format }) => format))
  const focused = isWhole && runners.some((format) => format.focusesAll) ? await focusedTests(root, approvals.pins) : []
  // Checked again, since a run can rewrite what is pinned, as in updating snapshots.
  const after = await differences(approvals.pins, approvals.project)
  const inherited = isWhole ? inheritedFilters(run) : []
  return [...new Set([...approvals.before, ...after, ...focused, ...inherited, ...short])]
}

/** Where harness couldn't tell the runner to leave a nested worktree out, the output may show that it didn't. */
function foreignTests({ nested, project }: TestRun, { transcript }: Output): Objection | undefined {
  const { root } = project.worktree
  const lines = nested.length > 0 ? transcript.lines() : []
  const namesTestIn = (path: string): boolean => {
    const start = String.raw`(?:^|[\s'"(]|${literal(root)}/)(?:\./)?${literal(path)}/`
    const test = new RegExp(String.raw`${start}\S*(?:test|spec)\S*\.\w+`, 'i')
    return lines.some(({ text }) => test.test(text))
  }
  const folder = nested.map((path) => relative(root, path)).find(namesTestIn)
  if (!folder) return undefined
  return {
    reason: `The run included the tests of another worktree, in ${folder}`,
    hint: `${folder} is another worktree. Exclude it in the runner's config, or name this worktree's own test folders`,
  }
}

function replay({ hasStack }: TestRun, { accounts }: Output): Objection | undefined {
  const runner = hasStack ? accounts.find(({ replayed }) => replayed)?.replayed : undefined
  if (!runner) return undefined
  return {
    reason: `${runner.name} replayed a result from its cache, which can't see the stack`,
    hint: `Add ${runner.afresh} where the command starts it`,
  }
}

/** For a red run that the sandbox may have caused, so that nobody sets about mending tests that are sound. */
function sandboxHint({ transcript }: Output): string | undefined {
  const sandbox = restrictingSandbox()
  if (!sandbox || !transcript.lines().some(({ text }) => REFUSAL.test(text))) return undefined
  return `The tests may need what ${sandbox.name} denies, such as a port. ${remedyFor(sandbox)}`
}

async function stackClues(run: TestRun, { transcript }: Output, verdict: Verdict): Promise<Partial<Verdict>> {
  const { serviceClues, unstartedHint } = await import('./stack-clues.ts')
  const hint = verdict.hint ?? unstartedHint(run, transcript) ?? null
  return { hint, ...serviceClues(run, serviceLogOf(verdict.log)) }
}
