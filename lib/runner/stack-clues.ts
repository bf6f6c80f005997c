import { writeFileSync } from 'node:fs'
import { basename } from 'node:path'
import { databaseServicesOf, variablePrefix, withNeeds } from '../config/names.ts'
import { unless, UNWRITABLE } from '../errors/expected.ts'
import { quoteErrors } from '../errors/quote.ts'
import type { Transcript } from '../errors/transcript.ts'
import type { SocketFinding } from '../isolation/finding.ts'
import { temporaryDirs, worktreeDir } from '../ownership/folders.ts'
import { LogReader } from '../stack/logs.ts'
import { stackIn } from '../stack/status.ts'
import { findingsNow } from '../supervisor/look-request.ts'
import type { TestRun } from './conclude.ts'
import { relative } from './output/tidy.ts'
import type { Verdict } from './verdict.ts'

/** The room for all the services' errors together. */
const ERROR_BYTES = 2400
const MAX_LINES = 50_000
const REFUSED = /ECONNREFUSED|ERR_CONNECTION_REFUSED|[Cc]onnection refused|fetch failed|Failed to connect/

/** What the services of the tests' stack logged meanwhile. It is saved to `file`, since their own logs may go. */
export function serviceClues(run: TestRun, file: string): Partial<Verdict> {
  const { project, since } = run
  const { worktree } = project
  const dir = stackDirOf(run)
  const lines = dir ? new LogReader(dir).read(MAX_LINES).filter(({ time }) => Date.parse(time) >= since) : []
  if (lines.length === 0) return {}
  const saved = lines.map(({ time, service, text }) => `${time} ${service} | ${text}\n`).join('')
  unless(UNWRITABLE, () => writeFileSync(file, saved, { mode: 0o600 }))

  const logs = [...new Set(lines.map(({ service }) => service))].map((service) => {
    const own = lines.filter((line) => line.service === service)
    // A service's events during a run, such as its exit, are errors whatever their words.
    const texts = own.map(({ kind, text }) => (kind === 'event' ? `ERROR: ${service} ${text}` : text))
    return { service, log: texts.join('\n') }
  })
  const troubled = logs.filter(({ log }) => quoteErrors(log, ERROR_BYTES).length > 0)
  const serviceErrors = troubled.map(({ service, log }) => {
    return { service, text: relative(quoteErrors(log, ERROR_BYTES / troubled.length).join('\n'), worktree.root) }
  })
  return { serviceErrors, serviceLog: file }
}

/** Tests get the address of every service, even one that their suite doesn't start. */
export function unstartedHint({ project, key, suite, env }: TestRun, transcript: Transcript): string | undefined {
  const { services } = project
  const { stack } = suite
  if (stack === 'fresh' || stack === 'worktree') return undefined
  const listed = Array.isArray(stack) ? stack : []
  const started = withNeeds(services, [...listed, ...databaseServicesOf(project)])
  const unstarted = services.flatMap(({ name }) => {
    const port = env[`${variablePrefix(name)}_PORT`]
    return port && env.HARNESS_STACK && !started.includes(name) ? { name, port } : []
  })
  const output = Array.from(transcript.lines(), ({ text }) => text).join('\n')
  const reached = unstarted.filter(({ port }) => new RegExp(`\\b${port}\\b`).test(output))
  // Some clients don't say which address refused them.
  const names = (reached.length === 0 && REFUSED.test(output) ? unstarted : reached).map(({ name }) => name)
  if (names.length === 0) return undefined
  return `This suite doesn't start ${names.join(' or ')}. If the tests need that, set ${key}.stack to [${[...listed, ...names].join(', ')}]`
}

/** A connection that a service of the tests' stack has made to the wrong stack or server. */
export async function stackFault(run: TestRun): Promise<SocketFinding | undefined> {
  const dir = stackDirOf(run)
  const { owner, live, record } = (dir && stackIn(dir)) || {}
  // The database's own server isn't watched, so a stack with nothing else needs no look.
  if (!dir || !owner || !live || !record?.services.some(({ name }) => live.services[name])) return undefined
  return (await findingsNow(dir, owner, live)).find(({ isFault }) => isFault)
}

function stackDirOf({ project, env }: TestRun): string | undefined {
  return [worktreeDir(project.worktree), ...temporaryDirs()].find((dir) => basename(dir) === env.HARNESS_STACK)
}
