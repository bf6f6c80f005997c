import { hidePasswords } from '../errors/secrets.ts'
import type { ServiceView, StackView } from '../stack/view.ts'
import type { Differences } from '../stores/kept/differences.ts'
import { answer, answerJson, duration, explanation, hintLine, out, table } from './print.ts'

/** How many of the data's differences are named. `--json` has them all. */
const NAMED = 8

export function glyphOf(state: StackView['state']): string {
  const busy = out.cyan('…')
  return { ready: out.green('✓'), starting: busy, degraded: out.red('✗'), stopping: busy, stopped: out.dim('○') }[state]
}

/** Prints one stack. `seconds` is how long it took to get there. */
export function printStack(view: StackView, json: boolean | undefined, seconds?: number): void {
  if (json) return answerJson(view)
  const facts = [view.mode !== 'local' && `mode ${view.mode}`, view.seed && `seed ${view.seed}`].filter(Boolean)
  const headline = [
    `${glyphOf(view.state)} ${out.bold(`${view.project}/${view.worktree}`)} is ${view.state}`,
    seconds !== undefined && view.state === 'ready' && `in ${duration(seconds)}`,
    facts.length > 0 && out.dim(`(${facts.join(', ')})`),
    view.cause && `since ${hidePasswords(view.cause)}`,
  ]
  const isFront = (service: ServiceView): boolean =>
    service.browserUrl === view.browserUrl && /^https?:/.test(service.url ?? '')
  const rows = Object.entries(view.services)
    .toSorted(([, a], [, b]) => Number(isFront(b)) - Number(isFront(a)))
    .flatMap(([name, service]) => [
      [name, out.cyan((isFront(service) ? service.browserUrl : service.url) ?? ''), noteOn(service)],
      ...Object.entries(service.ports).map(([key, port]) => [`${name}.${key}`, out.cyan(`127.0.0.1:${port}`), '']),
    ])
  for (const [name, url] of Object.entries(view.databases)) rows.push([name, out.cyan(hidePasswords(url)), ''])
  answer(headline.filter(Boolean).join(' '), ...(view.state === 'stopped' ? [] : table(rows, '  ')))
  answer(...Object.entries(view.services).flatMap(([name, service]) => errorLines(name, service)))
  if (view.dataDifferences) answer(...differenceLines(view.dataDifferences))
  for (const { isFault, message, hint } of view.sockets)
    answer(`${isFault ? out.red('✗') : out.yellow('!')} ${message}`, hintLine(out, hint))
}

export function missingText({ missing }: Differences): string {
  return `This worktree's data lacks what its branch needs: ${listed(missing)}`
}

function errorLines(name: string, { ending, error }: ServiceView): string[] {
  if (!error) return []
  const hint = `To start it again, run harness up ${name}`
  return [`${out.red('✗')} ${name} ${ending}`, ...explanation(out, { detail: error, hint })].map(hidePasswords)
}

function differenceLines(differences: Differences): string[] {
  const { missing, extra, remedy } = differences
  return [
    ...(missing.length > 0 ? [`${out.red('✗')} ${missingText(differences)}`] : []),
    ...(extra.length > 0
      ? [`${out.yellow('!')} This worktree's data has more than its branch builds: ${listed(extra)}`]
      : []),
    ...(remedy ? [hintLine(out, remedy)] : []),
    hintLine(out, 'To replace the data with a fresh copy of its seed, run harness reset'),
  ]
}

function listed(names: string[]): string {
  return names.slice(0, NAMED).join(', ') + (names.length > NAMED ? ` and ${names.length - NAMED} more` : '')
}

function noteOn({ state, url, ending, foreground, restarts }: ServiceView): string {
  if (state === 'failed') return out.red(ending ?? state)
  if (state === 'unhealthy') return out.red(state)
  const notes = [
    state === 'ready' ? !url && 'running' : state,
    foreground && 'in a terminal',
    restarts && `restarted ${restarts}×`,
  ]
  return out.dim(notes.filter(Boolean).join(', '))
}
