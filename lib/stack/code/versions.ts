import type { Service } from '../../config/project.ts'
import { servesDatabase } from '../../env/variables.ts'
import type { Code, Plan } from '../../supervisor/plan.ts'
import { checkoutStamp } from '../../worktree/digests.ts'
import type { Worktree } from '../../worktree/worktree.ts'

/** The version of each service's code that is checked out now. Those that need no restart for new code are left out. */
export async function codeOf(plan: Plan): Promise<Record<string, Code>> {
  const { services, worktree } = plan.project
  const entries = services
    .filter((service) => (service.inputs ? service.inputs.length > 0 : mayRunCode(plan, service)))
    .map(async ({ name, inputs }) => [name, { inputs, version: await versionOf(worktree, inputs) }])
  return Object.fromEntries(await Promise.all(entries))
}

/** The services whose code has another version by now. */
export async function outdatedIn(code: Record<string, Code>, worktree: Worktree): Promise<string[]> {
  const entries = Object.entries(code)
  const versions = await Promise.all(entries.map(([, { inputs }]) => versionOf(worktree, inputs)))
  return entries.flatMap(([name, { version }], index) => (version === versions[index] ? [] : name))
}

/** Without `inputs`, only a checkout or its like makes a new version. */
async function versionOf({ root, git }: Worktree, inputs: string[] | undefined): Promise<string> {
  if (!inputs) return git ? checkoutStamp(git.dir) : ''
  return (await import('../../setup/inputs.ts')).surveyInputs(root, inputs).digest
}

/** The web tier reads its files anew, and a database's server or a stock image holds none of the worktree's code. */
function mayRunCode({ project, compose }: Plan, service: Service): boolean {
  if (service.kind === 'web' || servesDatabase(project, service.name)) return false
  return service.kind === 'command' || Boolean(compose?.containers[service.compose]?.holdsCode)
}
