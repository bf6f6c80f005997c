import { homedir } from 'node:os'
import { allStacks, type StackSummary } from '../stack/overview.ts'
import type { FoundStack, ServiceView } from '../stack/view.ts'
import { checkoutsOf, type Checkout } from '../worktree/checkouts.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { checkedLately } from './health.ts'
import { maskFor } from './secrets.ts'
import { testsOf, type Tests } from './tests.ts'

/** One line of the page. Every field is picked by name, so that nothing new in a record can reach a browser. */
export interface Row {
  id: string
  project: string
  worktree: string
  branch: string | null
  path: string
  kind: StackSummary['kind']
  state: StackSummary['state']
  cause: string | null
  mode: string | null
  seed: string | null
  startedAt: string | null
  memoryBytes: number | null
  link: string | null
  services: ServiceRow[]
  tests: Tests | null
}

interface ServiceRow extends Pick<ServiceView, 'state' | 'port' | 'ending' | 'restarts'> {
  name: string
  link: string | null
}

const collator = new Intl.Collator('en', { numeric: true })

/** Every stack, and every worktree without one in `here`'s repository or in a repository that has a stack. */
export async function allRows(here: Worktree): Promise<Row[]> {
  const stacks = await allStacks(checkedLately)
  const projects = new Map(stacks.map(({ stack: { record } }) => [record.worktree.git?.commonDir, record.project]))
  const repositories = [...new Set([here.git?.commonDir, ...projects.keys()])].flatMap((dir) => dir ?? [])
  const checkouts = (await Promise.all(repositories.map(checkoutsOf))).flat()
  const branches = new Map(checkouts.map(({ worktree, branch }) => [worktree.id, branch]))
  const started = new Set(stacks.map(({ summary }) => summary.id))
  const rows = await Promise.all([
    ...stacks.map(({ summary, stack }) => stackRow(summary, stack, branches.get(stack.record.worktree.id))),
    ...checkouts
      .filter(({ worktree }) => !started.has(worktree.id))
      .map((checkout) => idleRow(checkout, projects.get(checkout.worktree.git?.commonDir))),
  ])
  return rows.sort(inOrder)
}

async function stackRow(stack: StackSummary, found: FoundStack, branch: string | undefined): Promise<Row> {
  const { id, project, worktree, kind, state, mode, seed, startedAt, memoryBytes } = stack
  const mask = await maskFor(found)
  const services = Object.entries(stack.services).map(([name, service]) => ({
    name,
    state: service.state,
    port: service.port,
    ending: service.ending && mask(service.ending),
    restarts: service.restarts,
    // A stopped service's port may be another program's by now.
    link: service.state === 'ready' && service.browserUrl?.match(/^https?:/) ? service.browserUrl : null,
  }))
  return {
    id,
    project,
    worktree,
    kind,
    state,
    cause: stack.cause && mask(stack.cause),
    mode,
    seed,
    startedAt,
    memoryBytes,
    services,
    branch: branch ?? null,
    path: shortPath(stack.path),
    link: services.find(({ link }) => link === stack.browserUrl)?.link ?? null,
    tests: kind === 'worktree' ? await testsOf(found.record.worktree, mask) : null,
  }
}

async function idleRow({ worktree, branch }: Checkout, project: string = worktree.repositoryName): Promise<Row> {
  return {
    id: worktree.id,
    project,
    worktree: worktree.name,
    branch,
    path: shortPath(worktree.root),
    kind: 'worktree',
    state: 'stopped',
    cause: null,
    mode: null,
    seed: null,
    startedAt: null,
    memoryBytes: null,
    link: null,
    services: [],
    tests: await testsOf(worktree),
  }
}

function shortPath(path: string): string {
  return path.startsWith(`${homedir()}/`) ? `~${path.slice(homedir().length)}` : path
}

/** By name and never by state, so that a row doesn't move from under the pointer. */
function inOrder(a: Row, b: Row): number {
  return (
    collator.compare(a.project, b.project) ||
    Number(b.worktree === 'main') - Number(a.worktree === 'main') ||
    collator.compare(a.worktree, b.worktree) ||
    collator.compare(b.kind, a.kind) ||
    collator.compare(a.id, b.id)
  )
}
