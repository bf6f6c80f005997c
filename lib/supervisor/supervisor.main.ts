import { isFree } from '../ports/probe.ts'
import { KEEP, WAKE, type SupervisorOptions } from './request.ts'
import { Supervisor } from './supervisor.ts'

// It is spawned before its client has read the config, so that the two boot side by side, and told its stack on stdin.
let supervisor: Supervisor | undefined
let heard = ''

function stop(failure?: unknown): void {
  if (!supervisor) process.exit()
  // If the cleanup fails, the guardian is not dismissed and tries again.
  void supervisor.stop(failure).finally(() => process.exit())
}

// A first probe has Node load and compile for some milliseconds, which are free if the client is still busy.
setImmediate(() => void (supervisor ?? isFree(0)))

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT']) process.on(signal, () => stop())
process.on('uncaughtException', stop)
process.on(WAKE, () => supervisor?.wake())
process.stdin
  .setEncoding('utf8')
  .on('data', (chunk: string) => {
    heard += chunk
    const [options = '', rest] = heard.split('\n', 2)
    if (rest === undefined || supervisor) return
    supervisor = new Supervisor(JSON.parse(options) as SupervisorOptions, stop)
    supervisor.wake()
  })
  .on('error', () => stop())
  .on('end', () => heard.endsWith(`\n${KEEP}\n`) || stop())
