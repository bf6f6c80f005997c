import type { Project, Seed, Service } from '../../config/project.ts'
import { serviceEnvironment } from '../../env/variables.ts'
import { factsOf, HarnessError } from '../../errors/error.ts'
import { passwordsIn } from '../../errors/secrets.ts'
import type { Progress } from '../../errors/progress.ts'
import { withRun } from '../../ownership/run.ts'
import type { Scope } from '../../ownership/scope.ts'
import { launchOf } from '../../services/kinds.ts'
import { DEFAULT_READY_TIMEOUT } from '../../services/ready/wait.ts'
import { TemporaryStack } from '../../stack/temporary.ts'
import { failed, readyClause, seedOnceClause, stdinClause, tokenClause, type ClauseFinding } from './clauses.ts'
import { watchData } from './data.ts'
import { runTrial, type Backend } from './trial.ts'

/** How one service kept the contract on one seed. */
export interface Report {
  service: string
  seed: string | null
  findings: ClauseFinding[]
}

/** Tries every command with a ready event on every seed, each in a temporary stack. */
export async function checkLaunchers(project: Project, progress: Progress): Promise<Report[]> {
  const launchers = project.services.flatMap((service) =>
    service.kind === 'command' && service.ready.kind === 'event' ? { service, event: service.ready.event } : [],
  )
  if (launchers.length === 0) {
    throw new HarnessError({
      code: 'config',
      message: `No service with a run command has a ready event in mode ${project.mode}`,
      hint: 'Give the backend ready: { event: e2e-token }. For one in a container, use a mode that runs it directly',
    })
  }
  return withRun(project, async (scope) => {
    const reports: Report[] = []
    for (const { service, event } of launchers) {
      for (const seed of project.seeds.length > 0 ? project.seeds : [undefined]) {
        // The stack supplies the ports, the database and the service's needs. The check starts the service itself.
        const stack = await TemporaryStack.start(project, { seed: seed?.name, services: service.needs }, progress)
        try {
          progress.waiting(seed ? `${service.name} on the seed ${seed.name}` : service.name)
          const findings = await checkLauncher(scope, stack, backendOf(stack, service, event), seed)
          reports.push({ service: service.name, seed: seed?.name ?? null, findings })
        } finally {
          await stack.stop()
        }
      }
    }
    return reports
  })
}

async function checkLauncher(
  scope: Scope,
  stack: TemporaryStack,
  backend: Backend,
  seed?: Seed,
): Promise<ClauseFinding[]> {
  const first = await runTrial(scope, backend).catch((error) => failed('ready', error))
  if ('clause' in first) return [first]
  const watch = await watchData(stack)
  const seeding = await runTrial(scope, backend, first.exited ? undefined : 0).then(
    () => seedOnceClause(watch, seed),
    (error): ClauseFinding => ({
      ...failed('seed-once', error),
      message: `On a second start, ${factsOf(error).message}`,
      hint: 'Seed only when the database is absent',
    }),
  )
  return [readyClause(first), tokenClause(backend.name, first, seed), stdinClause(first), seeding]
}

function backendOf({ plan, records, token }: TemporaryStack, service: Service, event: string): Backend {
  const { project, secret, storeVariables, inherited } = plan
  const { record, live } = records
  const ports = record.ports.numbers
  const env = serviceEnvironment(
    { ...plan, numbers: ports, host: record.host, services: live.services, token },
    inherited,
    service,
  )
  return {
    name: service.name,
    launch: launchOf(service, { project, ports, env }),
    event,
    port: ports[service.name],
    timeout: service.readyTimeout ?? DEFAULT_READY_TIMEOUT,
    secrets: [secret, ...passwordsIn(storeVariables)],
  }
}
