import type { Project } from '../config/project.ts'
import { factsOf } from '../errors/error.ts'
import { checkAddresses } from './checks/addresses.ts'
import { checkDatabase } from './checks/database.ts'
import { checkDocker } from './checks/docker.ts'
import { checkLeftovers } from './checks/leftovers.ts'
import { checkPlaywright } from './checks/playwright.ts'
import { checkPorts } from './checks/ports.ts'
import { checkSandbox } from './checks/sandbox.ts'
import { checkTools } from './checks/tools.ts'
import { checkTurborepo } from './checks/turborepo.ts'
import { checkEnvFiles, checkPackages } from './checks/variables.ts'
import { ok, problem, warning, type Check, type Finding } from './finding.ts'

export interface Diagnosis extends Finding {
  check: string
}

function checksFor({ databases }: Project): Record<string, Check> {
  // Of an engine's databases, any without a `url` tells which programs it needs.
  const engines = [...databases, ...databases.filter(({ url }) => !url)].map((database): [string, Check] => [
    database.engine,
    (project) => checkDatabase(project, database),
  ])
  return {
    config: checkConfig,
    sandbox: checkSandbox,
    tools: checkTools,
    ...Object.fromEntries(engines),
    docker: checkDocker,
    ports: checkPorts,
    addresses: checkAddresses,
    'env-files': checkEnvFiles,
    packages: checkPackages,
    turborepo: checkTurborepo,
    playwright: checkPlaywright,
    leftovers: checkLeftovers,
  }
}

/** Runs every check, changing nothing. A check's error is its finding, and doesn't stop the rest. */
export async function diagnose(project: Project): Promise<Diagnosis[]> {
  const all = Object.entries(checksFor(project)).map(async ([check, run]) => {
    const findings = await Promise.resolve(project)
      .then(run)
      .catch((error) => [problem(factsOf(error))])
    return findings.map((finding) => ({ check, ...finding }))
  })
  return (await Promise.all(all)).flat()
}

function checkConfig({ file, services, mode, modes }: Project): Finding[] {
  if (file) return [ok(`${file} is valid${modes.length > 1 ? ` (mode ${mode})` : ''}`)]
  if (services.length > 0) return [ok('There is no harness config, so the services are those of the Procfile')]
  return [warning('There is no harness config or Procfile', 'To write a config, run harness init')]
}
