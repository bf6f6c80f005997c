import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { globSync } from 'tinyglobby'
import { verdictText } from '../../lib/cli/verdict-text.ts'
import { judge } from '../../lib/runner/judge.ts'
import { OutputReader } from '../../lib/runner/output/read.ts'

export const LOGS = join(__dirname, 'logs')

export function log(name) {
  return readFileSync(join(LOGS, `${name}.log`), 'utf8')
}

/** Every sample with what is expected of it. An agent-mode log is held to its ordinary twin's facts. */
export const SAMPLES = globSync('**/*.log', { cwd: LOGS, ignore: ['{interrupted,common-words,bench}/**'] })
  .toSorted()
  .map((file) => {
    const name = file.slice(0, -'.log'.length)
    const facts = JSON.parse(readFileSync(join(LOGS, `${name.replace('agent-mode/', '')}.json`), 'utf8'))
    return { ...facts, name, text: log(name) }
  })

/** The verdict on this output, given as text or as chunks, and how it prints. */
export function verdictOn(output, code = 0, more = {}) {
  const chunks = typeof output === 'string' ? [Buffer.from(output)] : output
  const ending = code === 124 ? { kind: 'timeout', seconds: 5, code } : { kind: 'exit', code }
  const outcome = { ending, answered: false, leaks: [], seconds: 1 }
  const trial = { command: 'npm test', cwd: '/app', root: '/app', outcome, allowEmpty: false, ...more }
  const reader = new OutputReader()
  for (const chunk of chunks) reader.write(chunk)
  const log = '/home/user/.local/state/harness/stacks/fix-login-0123456789abcdef/tests/m5d4ruzk-1234567.log'
  const verdict = {
    ...judge(trial, reader.end()),
    command: trial.command,
    suite: null,
    startedAt: 0,
    log,
  }
  return { ...verdict, text: verdictText(verdict).replaceAll(/\p{Cc}\[\d+m/gu, '') }
}

export function prefixed(label, text) {
  return text.replace(/^(?=[^])/gm, label)
}
