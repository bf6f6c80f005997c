import { resolve } from 'node:path'
import { requireKnown } from '../../config/choose.ts'
import { withNeeds } from '../../config/names.ts'
import type { CommandService, Project } from '../../config/project.ts'
import { serviceEnvironment } from '../../env/variables.ts'
import { factsOf, HarnessError } from '../../errors/error.ts'
import { silent } from '../../errors/progress.ts'
import { makeWorktreeDir } from '../../ownership/folders.ts'
import { MARK_VARIABLE, withLimitMark } from '../../ownership/marks.ts'
import { requireChangeable } from '../../ownership/sandbox.ts'
import { useStack } from '../../ownership/users.ts'
import { acceptingAddress } from '../../ports/probe.ts'
import { withLocalBin } from '../../process/shell.ts'
import { until } from '../../process/until.ts'
import { withArguments } from '../../runner/command.ts'
import { lastProject } from '../../stack/forecast.ts'
import { isEstablished, runningStack } from '../../stack/status.ts'
import { up, type Up } from '../../stack/up.ts'
import { viewOf } from '../../stack/view.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import { handOver } from '../hand-over.ts'
import { err, narrate, warn } from '../print.ts'
import { upAfterSweep } from './up.ts'

export async function run(name: string, args: string[]): Promise<void> {
  const worktree = findWorktree()
  const project = await lastProject(worktree)
  const service = commandService(project, name)
  const all = project.services.map((other) => other.name)
  const dependents = all.filter((other) => other !== name && withNeeds(project.services, [other]).includes(name))
  const dir = makeWorktreeDir(worktree)
  await requireChangeable(dir, false)
  const isRunning = Boolean(runningStack(worktree))
  await useStack(dir, 'harness foreground', async (holder) => {
    const services = isRunning ? [name] : all.filter((other) => !dependents.includes(other))
    const started = await upAfterSweep(worktree, { services, foreground: { service: name, holder } })
    const ended = new AbortController()
    const rest = startOnceListening(started, name, isRunning ? [] : dependents, ended.signal)
    const { url } = viewOf(started.stack).services[name] ?? {}
    narrate(
      err.dim(`${name} runs in this terminal${url ? `, at ${url}` : ''}. When it ends, the supervised one returns`),
    )
    await runHere(started, service, args)
    ended.abort()
    await rest
    if (!isEstablished(runningStack(worktree) ?? {}))
      warn(`The stack has stopped, and ${name} with it. To see why, run harness status`)
  })
}

function commandService({ services }: Project, name: string): CommandService {
  const known = services.map((service) => service.name)
  requireKnown('service', [name], known)
  const service = services.find((candidate) => candidate.name === name)
  if (service?.kind === 'command' && service.ready.kind !== 'exit') return service
  throw new HarnessError({
    code: 'usage',
    message: `${name} can't run in this terminal: it is ${service?.kind === 'command' ? 'a one-off job' : 'not a run command'}`,
    hint: "To run a command with the stack's variables, use harness exec -- COMMAND",
  })
}

/** The service's marks make these processes the stack's, so that whatever of them outlives this command is ended. */
async function runHere({ plan, stack }: Up, service: CommandService, args: string[]): Promise<void> {
  const { owner, record, live } = stack
  const { root } = record.worktree
  const cwd = resolve(root, service.cwd)
  const token = live.variables.computed.HARNESS_TOKEN ?? undefined
  const inputs = { ...plan, numbers: record.ports.numbers, host: record.host, services: live.services, token }
  const env = withLocalBin(serviceEnvironment(inputs, plan.inherited, service), root, cwd)
  const command = withLimitMark(['/bin/sh', '-c', withArguments(service.run, args)], owner.nonce, service.name)
  await handOver(command, { ...env, [MARK_VARIABLE]: `${owner.nonce}.${service.name}` }, cwd)
}

/** In a stack that wasn't running, the services that need this one start once it listens. */
async function startOnceListening(
  { stack: { record, live } }: Up,
  name: string,
  services: string[],
  signal: AbortSignal,
): Promise<void> {
  if (services.length === 0) return
  const port = live.services[name]?.address && record.ports.numbers[name]
  await until(async () => signal.aborted || !port || acceptingAddress(port))
  if (!signal.aborted) await up(record.worktree, { services }, silent).catch((error) => warn(factsOf(error).message))
}
