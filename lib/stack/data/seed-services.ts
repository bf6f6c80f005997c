import { basename, join } from 'node:path'
import { portKeys, seedServicesOf, variablePrefix, withNeeds } from '../../config/names.ts'
import type { EnvTemplate, Service } from '../../config/project.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import { environmentOf, serviceEnvironment, stackVariables, type VariableInputs } from '../../env/variables.ts'
import { factsOf, HarnessError } from '../../errors/error.ts'
import { MIN_SECRET, passwordsIn } from '../../errors/secrets.ts'
import { entriesOf } from '../../home/paths.ts'
import { DEFAULT_STOP } from '../../ownership/groups.ts'
import { withRun } from '../../ownership/run.ts'
import { requireLoopback } from '../../ownership/sandbox.ts'
import type { Scope } from '../../ownership/scope.ts'
import { claimPorts } from '../../ports/claim.ts'
import { temporaryRange } from '../../ports/hash.ts'
import { endingOf, exitCodeFor } from '../../process/ending.ts'
import type { Variables } from '../../process/shell.ts'
import { serviceFailure } from '../../services/failure.ts'
import { launchOf } from '../../services/kinds.ts'
import { CLEAN_EXIT, Spawner } from '../../services/running.ts'
import type { ServiceStatus } from '../../services/service.ts'
import { Supervised } from '../../services/supervised.ts'
import { hasFiles } from '../../stores/kept/seed.ts'
import { pathMarkOf, readFiles, Search } from '../../stores/snapshots/own-values.ts'
import { foldersIn } from '../../stores/steps/program.ts'
import type { CopyRequest, ServicesPlace, ServiceTraces } from '../../stores/store.ts'

/** Seconds for a service without a `stop.timeout` of its own to write its files out. */
const PATIENCE = 60

interface Copy extends Pick<CopyRequest, 'runtimeDir' | 'progress' | 'isolated'> {
  /** Whether it is for the stack whose ports are in the inputs, and which hasn't started these services yet. */
  hasPorts: boolean
}

/**
 * Runs a seed's services while `work` runs. For a snapshot they have ports and a folder of their own, so the worktree's
 * may be running meanwhile. Steps that run for one stack may store its addresses, so there they have that stack's.
 */
export async function withSeedServices(
  stack: VariableInputs,
  copy: Copy,
  { variables, draft }: ServicesPlace,
  work: (variables: EnvTemplate) => Promise<void>,
): Promise<ServiceTraces> {
  const { project, seed } = stack
  const dir = draft?.dir ?? copy.runtimeDir
  await requireLoopback()
  const needs = { range: temporaryRange(dir), keys: project.services.flatMap(portKeys), pinned: {} }
  const claim = draft || !copy.hasPorts ? await claimPorts(needs, { others: () => [] }) : undefined
  const numbers = claim?.ports.numbers ?? stack.numbers
  const inputs = { ...stack, numbers, storeVariables: { ...variables, ...foldersIn(dir) } }
  const run = async (scope: Scope): Promise<ServiceTraces> => {
    const services = new SeedServices(scope, inputs, copy)
    const notes: ServiceTraces['notes'] = new Map()
    const client = { name: `A service of the seed ${seed?.name}`, env: services.environment() }
    try {
      await copy.isolated(scope, client, async () => {
        for (const service of inOrder(seedServicesOf(project, seed))) {
          await services.start(service)
          if (draft) await addNotes(notes, service, inputs, dir)
        }
        await work({ ...variables, ...services.addresses() })
      })
      await services.stop()
    } finally {
      services.close()
    }
    if (project.databases.length === 0 && !hasFiles(join(dir, 'data')))
      throw new HarnessError({
        code: 'step-failed',
        message: `The seed ${seed?.name} left no files in HARNESS_DATA_DIR, so it holds nothing`,
        hint: `Have ${seed?.needs?.join(' and ')} keep the data there`,
      })
    return { ports: Object.values(numbers), notes }
  }
  return (draft ? run(draft.scope) : withRun(project, run, copy.progress)).finally(claim?.release)
}

/** Services that this process supervises itself. Unless `stop` has ended them, their scope does. */
class SeedServices {
  readonly #scope: Scope
  readonly #inputs: VariableInputs
  readonly #copy: Copy
  readonly #spawner: Spawner
  readonly #statuses: Record<string, ServiceStatus> = {}
  readonly #started = new Map<Service, Supervised>()
  /** Those that have files in the data folder. Any other may exit as it likes when it is stopped, as some launchers do. */
  readonly #writers = new Set<string>()

  constructor(scope: Scope, inputs: VariableInputs, copy: Copy) {
    this.#scope = scope
    this.#inputs = { ...inputs, services: this.#statuses }
    this.#copy = copy
    this.#spawner = new Spawner(scope)
    this.#spawner.secrets.add([inputs.secret, ...passwordsIn(inputs.storeVariables)], MIN_SECRET)
  }

  async start(service: Service): Promise<void> {
    const { project, numbers: ports, seed } = this.#inputs
    const { progress } = this.#copy
    const env = serviceEnvironment(this.#inputs, inheritedVariables(), service)
    // One that came back after a crash could have lost what a step gave it.
    const supervised = new Supervised(
      { ...service, restart: 'never' },
      {
        scope: this.#scope,
        spawner: this.#spawner,
        ports,
        seed,
        launch: async () => launchOf(service, { project, ports, env }),
        report: (status) => void (this.#statuses[service.name] = status),
        onToken: (token) => {
          this.#inputs.token = token
          this.#spawner.secrets.add([token])
        },
        notice: (message) => progress.notice(message),
      },
    )
    this.#started.set(service, supervised)
    progress.waiting(`${service.name}, for the seed`)
    const entries = (): number => entriesOf(this.#inputs.storeVariables.HARNESS_DATA_DIR ?? '').length
    const before = entries()
    await supervised.start().catch((error) => this.#fail(error))
    if (entries() > before || JSON.stringify(service).includes('HARNESS_DATA_DIR')) this.#writers.add(service.name)
  }

  /** The variables that lead to the services, whether or not they run. */
  addresses(): EnvTemplate {
    const prefixes = this.#inputs.project.services.flatMap(portKeys).map((key) => variablePrefix(key))
    const isAddress = (name: string): boolean =>
      name === 'HARNESS_TOKEN' || prefixes.includes(name.replace(/_(PORT|BROWSER_URL|URL)$/, ''))
    const all = Object.entries(stackVariables(this.#inputs).computed)
    return Object.fromEntries(all.filter(([name]) => isAddress(name)))
  }

  environment(): Variables {
    return environmentOf(stackVariables(this.#inputs), inheritedVariables())
  }

  /** Stops each before those that it needs, and fails if its files may be half written. */
  async stop(): Promise<void> {
    for (const [{ name, stop, ready }, supervised] of [...this.#started].toReversed()) {
      const hasEnded = ready.kind !== 'exit' && (await this.#scope.members(name)).length === 0
      const { state, ending = 'ended' } = this.#statuses[name] ?? {}
      if (hasEnded || state === 'failed')
        this.#fail(
          serviceFailure(name, `${ending} during the steps`, supervised.crash && factsOf(supervised.crash).detail),
        )
      supervised.release()
      this.#copy.progress.waiting(`${name} to stop`)
      const timeout = stop.timeout === DEFAULT_STOP.timeout ? PATIENCE : stop.timeout
      const refuse = (what: string, hint: string): never => {
        const message = `${name} ${what} after the steps of the seed ${this.#inputs.seed?.name}, so its files may be half written`
        throw new HarnessError({ code: 'service-failed', message, hint })
      }
      if (!(await this.#scope.endCleanly(name, timeout)))
        refuse(
          'had to be killed',
          `It had ${timeout}s after ${stop.signal}. Set another timeout or signal in services.${name}.stop`,
        )
      const last = await supervised.ending
      const clean = [CLEAN_EXIT, endingOf(null, stop.signal), endingOf(exitCodeFor(stop.signal), null)]
      if (last && !clean.includes(last) && this.#writers.has(name))
        refuse(last, `Have it exit 0 on ${stop.signal}, or set another signal in services.${name}.stop`)
    }
  }

  close(): void {
    for (const supervised of this.#started.values()) supervised.release()
    this.#spawner.close()
  }

  /** Their logs go with the scope, and `harness logs` would show another's. */
  #fail(error: unknown): never {
    const facts = factsOf(error)
    const hint = facts.hint?.replace(/To see [^.]*, run harness logs.*/, 'Correct that service, then try again')
    throw new HarnessError({ ...facts, message: `For the seed ${this.#inputs.seed?.name}, ${facts.message}`, hint })
  }
}

/** Each comes after all that it needs, since it needs more than any of those do. */
function inOrder(services: Service[]): Service[] {
  const rank = ({ name }: Service): number => withNeeds(services, [name]).length
  return services.toSorted((one, other) => rank(one) - rank(other))
}

/**
 * The entries that a service has just made in the data folder are its own. There it may note its command line at any
 * time, and whatever else it has written about itself before the first step.
 */
async function addNotes(
  notes: ServiceTraces['notes'],
  service: Service,
  { project, numbers }: VariableInputs,
  draft: string,
): Promise<void> {
  // A job leaves data, and has no next start at which to write its notes anew.
  const isServer = service.ready.kind !== 'exit'
  const ports = portKeys(service).flatMap((key) => numbers[key] ?? [])
  const run = service.kind === 'command' ? service.run : ''
  const isGivenPath = /HARNESS_(DATA|RUNTIME)_DIR/.test(run)
  const commandLine = [...ports.map(String), ...(isGivenPath ? [pathMarkOf(draft)] : [])]
  // One that is given the whole folder makes further entries as it goes.
  if (isServer && /HARNESS_DATA_DIR[}"/]*(\s|$)/.test(run)) notes.set('.', commandLine)
  for (const entry of entriesOf(join(draft, 'data')).filter((path) => !notes.has(basename(path)))) {
    const search = new Search({ texts: { [pathMarkOf(draft)]: 'path', [project.worktree.root]: 'path' }, ports })
    await readFiles(entry, search)
    notes.set(basename(entry), isServer ? [...commandLine, ...search.seen] : [])
  }
}
