import { hidePasswords } from '../errors/secrets.ts'
import { narrow } from '../errors/plain-text.ts'
import { fit } from '../runner/fit.ts'
import type { FailedTest, Failure, Verdict } from '../runner/verdict.ts'
import { answer, duration, hintLine, out, plural, quotedLine } from './print.ts'

interface SinceTheRun {
  ageSeconds: number
  /** The paths that have changed since the run. */
  changed: string[]
}

const NAMED_CHANGES = 3

export function printVerdict(verdict: Verdict, json: boolean | undefined): void {
  answer(json ? fit(verdict, JSON.stringify) : verdictText(verdict))
}

/** An earlier verdict, with its age and command. If files have changed since, it never begins with a ✓. */
export function printLastVerdict(verdict: Verdict, { ageSeconds, changed }: SinceTheRun, json?: boolean): void {
  const stale = changed.length > 0
  const named = changed.slice(0, NAMED_CHANGES).map((path) => narrow(path, 100))
  if (json) return answer(fit(verdict, (fitted) => JSON.stringify({ ...fitted, ageSeconds, stale, changed: named })))
  const more = changed.length > named.length ? ` and ${changed.length - named.length} more` : ''
  const suite = verdict.suite ? ` --suite ${verdict.suite}` : ''
  const render = (fitted: Verdict): string => {
    const command = fitted.command ? `: ${fitted.command.replaceAll('\n', ' ')}` : ''
    const when = `${duration(Math.max(0, ageSeconds))} ago${command}`
    const [first = '', ...rest] = verdictLines(fitted)
    const lines = stale
      ? [
          `${out.yellow('!')} Out of date: ${named.join(', ')}${more} changed since the last run, ${when}`,
          `  It gave: ${headline(fitted)}`,
          ...rest,
          hintLine(out, `For a verdict on the files as they are, run harness test${suite}`),
        ]
      : [`${first} (${when})`, ...rest]
    return hidePasswords(lines.join('\n'))
  }
  answer(fit(verdict, render))
}

export function verdictText(verdict: Verdict): string {
  return fit(verdict, (fitted) => hidePasswords(verdictLines(fitted).join('\n')))
}

function verdictLines(verdict: Verdict): string[] {
  const { failures, undetailed, omitted, excerpt, serviceErrors, serviceLog, unapproved, hint, log } = verdict
  if (verdict.verdict === null) return excerpt.includes(' lines cut\n') ? [excerpt, `Log: ${log}`] : [excerpt]
  if (verdict.verdict === 'passed') return [`${out.green('✓')} ${headline(verdict)}`]
  return [
    `${out.red('✗')} ${headline(verdict)}`,
    ...unapproved.map((line) => `  ${line}`),
    ...(unapproved.length > 0 ? [hintLine(out, 'Undo that, or have it reviewed and run harness approve')] : []),
    ...failures.flatMap(failureLines),
    ...(undetailed.length > 0
      ? ['', 'These failed too; their messages are in the log:', ...undetailed.map((test) => `  ${title(test)}`)]
      : []),
    ...(omitted > 0 ? ['', `… ${plural(omitted, 'more failure')} cut; see the log`] : []),
    ...(failures.length > 0 ? [''] : []),
    ...quoted(excerpt),
    ...serviceErrors.flatMap(({ service, text }) => [`${out.bold(service)} logged meanwhile:`, ...quoted(text)]),
    ...(hint ? [hintLine(out, hint)] : []),
    `Log: ${log}`,
    ...(serviceLog ? [`Services' log: ${serviceLog}`] : []),
  ]
}

function headline(verdict: Verdict): string {
  const { reason, passed, failed, skipped, flaky, errors, leaked, leaks: names, seconds } = verdict
  const counts = [
    failed && `${failed} failed`,
    errors && plural(errors, 'error'),
    passed && `${passed} passed`,
    flaky && `${flaky} flaky`,
    skipped && `${skipped} skipped`,
  ].filter(Boolean)
  const stated = counts.join(', ')
  const which = names.length > 0 ? `: ${names.join(', ')}${leaked > names.length ? ', …' : ''}` : ''
  const leaks = leaked > 0 ? `; ended ${plural(leaked, 'leaked process', 'leaked processes')}${which}` : ''
  if (reason) return `${reason}${stated && ` (${stated})`}${leaks}`
  if (stated) return `${stated} in ${duration(seconds)}${leaks}`
  const note = passed === 0 ? 'no tests ran' : 'the output states no counts'
  return `${verdict.verdict === 'passed' ? 'Passed' : 'Failed'} in ${duration(seconds)} (${note})${leaks}`
}

function failureLines(failure: Failure): string[] {
  const { message, output, alike, count } = failure
  const unlisted = count - 1 - alike.length
  return [
    '',
    out.bold(title(failure)),
    ...(message ? message.split('\n').map((line) => `  ${line}`) : []),
    ...quoted(output),
    ...(count > 1 ? [`  The same in ${count - 1} more:`] : []),
    ...alike.map((other) => `    ${title(other)}`),
    ...(unlisted > 0 && alike.length > 0 ? [`    … and ${plural(unlisted, 'other')}`] : []),
  ]
}

/** Some runners put the file in the name, and it is said only once. */
function title({ name, place, alsoFailsOn }: FailedTest): string {
  const note = alsoFailsOn ? ` (also fails on ${alsoFailsOn})` : ''
  if (!place) return name + note
  const file = place.replace(/:\d+$/, '')
  const parts = name.split(/ [>›] /).filter((part) => part.replace(/:\d+:\d+$/, '') !== file)
  return `${place} ${parts.join(' > ')}`.trimEnd() + note
}

function quoted(text: string): string[] {
  return text ? text.split('\n').map((line) => quotedLine(out, line)) : []
}
