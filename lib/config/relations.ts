import { engineOf, variableNamesOf } from '../stores/choose.ts'
import { withoutUsesOf } from './expand.ts'
import { portKeys, seedServicesOf, textOfStep, urlVariableOf, variablePrefix } from './names.ts'
import { DATABASE, type EnvTemplate, type Project, type Seed, type Service } from './project.ts'
import { suggest } from './spelling.ts'
import type { Reject } from './validate.ts'

/** A guard against runaway configs, far above any real stack's number of ports. */
const MAX_PORTS = 900

const PER_STACK = /^HARNESS_(STACK|WORKTREE|HOST|\w+_DIR)$/

/** The checks that span several keys. */
export function checkRelations(project: Project, reject: Reject): void {
  const { services } = project
  if (Math.max(services.length, services.flatMap(portKeys).length) > MAX_PORTS) {
    reject('services', `has more than ${MAX_PORTS} services or ports`, 'Split them into modes')
  }
  checkReferences(project, reject)
  checkCycles(services, reject)
  for (const seed of project.seeds) checkSeedNeeds(project, seed, reject)
  checkClashes(project, reject)
  checkDatabaseUrl(project, 'env', project.env, reject)
  for (const { name, env, kind } of services) {
    // A container's own address for its database stays inside the stack's network.
    if (kind !== 'compose') checkDatabaseUrl(project, `services.${name}.env`, env, reject)
  }
}

function checkReferences(project: Project, reject: Reject): void {
  const { services, databases, seeds, modes, test, suites } = project
  const check = (key: string, what: string, names: (string | undefined)[], known: string[]): void => {
    const unknown = names.find((name) => name !== undefined && !known.includes(name))
    if (unknown) reject(key, `names ${unknown}, which is not a ${what}`, suggest(unknown, known))
  }
  const all = services.map(({ name }) => name)
  const listening = services.filter(({ port }) => port !== 'none').map(({ name }) => name)
  for (const service of services) {
    check(`services.${service.name}.needs`, 'service', service.needs, all)
    if (service.kind !== 'web') continue
    const others = listening.filter((name) => name !== service.name)
    check(`services.${service.name}.proxy`, 'service with a port', Object.values(service.proxy), others)
  }
  for (const { key, needs } of databases) check(`${key}.needs`, 'service', needs, all)
  const ids = databases.map(({ id }) => id)
  for (const { name, steps, needs = [] } of seeds) {
    check(`seeds.${name}.needs`, 'service', needs, all)
    const named = steps.map((step) => (typeof step === 'string' ? undefined : step.database))
    check(`seeds.${name}`, 'database', named, ids)
  }
  const keyed = [
    ['test', test] as const,
    ...Object.entries(suites).map(([name, suite]) => [`suites.${name}`, suite] as const),
  ]
  for (const [key, suite] of keyed) {
    if (!suite) continue
    check(`${key}.mode`, 'mode', [suite.mode], modes)
    checkDatabaseUrl(project, `${key}.env`, suite.env, reject)
    // Another mode has services and seeds of its own, which are checked when the suite runs.
    if (suite.mode) continue
    check(
      `${key}.seed`,
      'seed',
      [suite.seed],
      seeds.map(({ name }) => name),
    )
    if (Array.isArray(suite.stack)) check(`${key}.stack`, 'service', suite.stack, all)
  }
}

function checkCycles(services: Service[], reject: Reject): void {
  const unvisited = new Map(services.map(({ name, needs }) => [name, needs]))
  const visit = (name: string, path: string[]): void => {
    if (path.includes(name)) {
      const cycle = [...path.slice(path.indexOf(name)), name].join(' → ')
      reject(`services.${name}.needs`, `makes a dependency cycle: ${cycle}`, 'Remove one of those needs')
    }
    for (const need of unvisited.get(name) ?? []) visit(need, [...path, name])
    unvisited.delete(name)
  }
  for (const { name } of services) visit(name, [])
}

function checkSeedNeeds(project: Project, seed: Seed, reject: Reject): void {
  if (!seed.needs?.length) return
  const key = `seeds.${seed.name}.needs`
  const isLoaded = (text: string): boolean =>
    !/\s/.test(text) && project.databases.some((database) => engineOf(database).files.fixture?.ending.test(text))
  if (seed.steps.map(textOfStep).every((text) => /^\S+\.sql$/i.test(text) || isLoaded(text)))
    reject(key, 'has no command or script to run for', 'Add such a step, or remove needs')
  for (const { name, kind, stop } of seedServicesOf(project, seed)) {
    if (kind === 'compose')
      reject(
        key,
        `leads to the container ${name}, whose data is in volumes that a seed can't hold`,
        `Start ${name} with run, or fill it from a service with needs: [${name}] and ready: { exit: 0 }`,
      )
    if (stop.signal === 'SIGKILL')
      reject(
        key,
        `leads to ${name}, which SIGKILL would stop with its files half written`,
        `Change services.${name}.stop`,
      )
  }
}

function checkClashes({ services, databases }: Project, reject: Reject): void {
  const takers = new Map<string, string>()
  const take = (key: string, name: string, claims: string[]): void => {
    if (/^\d/.test(name))
      reject(key, `would set ${variablePrefix(name)}_PORT, which no shell accepts`, 'Start its name with a letter')
    for (const claim of claims) {
      if (takers.has(claim)) reject(key, `clashes with ${takers.get(claim)} over ${claim}`, 'Change one of them')
      takers.set(claim, key === DATABASE ? 'the database' : key)
    }
  }
  for (const database of databases) {
    const { key, id } = database
    take(key, id, id === DATABASE ? ['DATABASE_URL'] : [...variableNamesOf(database), `the name ${id}`])
  }
  for (const service of services) {
    const prefix = variablePrefix(service.name)
    take(`services.${service.name}`, service.name, [
      ...portKeys(service).map((port) => `${variablePrefix(port)}_PORT`),
      ...(service.port === 'none' ? [] : [`${prefix}_URL`, `${prefix}_BROWSER_URL`]),
      ...(typeof service.port === 'number' ? [`port ${service.port}`] : []),
      `the name ${service.name}`,
    ])
  }
}

function checkDatabaseUrl(
  { databases, services, ...project }: Project,
  key: string,
  env: EnvTemplate,
  reject: Reject,
): void {
  const prefixes = services.flatMap(portKeys).map((port) => variablePrefix(port))
  const leadsToData = (name: string): boolean => /(URL|PATH|SCHEMA|PORT|DATABASE)$/.test(name)
  const ofData = databases.flatMap(variableNamesOf).filter(leadsToData)
  for (const url of new Set(['DATABASE_URL', ...databases.map(urlVariableOf)])) {
    if (!env[url]) continue
    const database = databases.find((one) => urlVariableOf(one) === url)
    // If harness doesn't manage that database, a URL built from any variable may differ between worktrees.
    const differs = (name: string): boolean =>
      !database || PER_STACK.test(name) || ofData.includes(name) || prefixes.includes(name.replace(/_(PORT|URL)$/, ''))
    if (!withoutUsesOf({ ...project.env, ...env }, differs)[url]) continue
    const port = database?.id === DATABASE ? engineOf(database).signs.parts?.port : undefined
    const example = port ?? (database && variableNamesOf(database).findLast(leadsToData)) ?? 'DB_PORT'
    reject(
      `${key}.${url}`,
      'is fixed, so every worktree would share one database',
      `Build it from computed values such as \${${example}}, or name an existing server in ${database?.key ?? DATABASE}.url`,
    )
  }
}
