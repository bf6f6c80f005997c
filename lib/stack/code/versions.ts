import type { Service } from '../../config/project.ts'
import { servesDatabase } from '../../env/variables.ts'
import type { Code, Plan } from '../../supervisor/plan.ts'
import { checkoutStamp, digestFiles } from '../../worktree/digests.ts'
import type { Worktree } from '../../worktree/worktree.ts'

/** The version of each service's code that is checked out now. Those that need no restart for new code are left out. */
export async function codeFor(plan: Plan): Promise<Record<string, Code>> {
  const { services, worktree } = plan.project
  const entries = services
    .filter((service) => (service.inputs ? service.inputs.length > 0 : mayRunCode(plan, service)))
    .map(async ({ name, inputs }) => [name, { inputs, version: await versionOf(worktree, inputs) }])
  return Object.fromEntries(await Promise.all(entries))
}

/** The services whose globs match no file, which a typo would leave on old code for good. A job may yet build them. */
export function unmatchedIn({ project, code = {} }: Plan): string[] {
  const none = digestFiles(project.worktree.root, [])
  return project.services.flatMap(({ name, needs }) => (code[name]?.version === none && needs.length === 0 ? name : []))
}

/** The services whose code has another version by now. */
export async function outdatedIn(code: Record<string, Code>, worktree: Worktree): Promise<string[]> {
  const entries = Object.entries(code)
  const versions = await Promise.all(entries.map(([, { inputs }]) => versionOf(worktree, inputs)))
  return entries.flatMap(([name, { version }], index) => (version === versions[index] ? [] : name))
}

/** Without `inputs`, only a checkout or its like makes a new version. */
async function versionOf(worktree: Worktree, inputs: string[] | undefined): Promise<string> {
  if (!inputs) return worktree.git ? checkoutStamp(worktree.git.dir) : ''
  return (await import('./survey.ts')).digestOfInputs(worktree, inputs)
}

/** The web tier reads its files anew, and a database's server or a stock image holds none of the worktree's code. */
function mayRunCode({ project, compose }: Plan, service: Service): boolean {
  if (service.kind === 'web' || servesDatabase(project, service.name)) return false
  return service.kind === 'command' || Boolean(compose?.containers[service.compose]?.holdsCode)
}
