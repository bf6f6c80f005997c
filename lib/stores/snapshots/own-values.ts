import { createReadStream, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { scriptsBehind } from '../../config/package-scripts.ts'
import { runsCode } from '../steps/step.ts'
import type { CopyRequest, OpenStore, OwnValues } from '../store.ts'

/** A number below this is too common in data to be taken for a port when it stands alone. */
const LOWEST_TELLING_PORT = 10_000

const LARGEST_PROGRAM = 10_000_000

/** How many numbers just below the stack's ports are looked for too. Ids that count up to a port pass through them. */
const CONTROLS = 40

/** What the draft of a snapshot holds of the stack that built it, in words such as `address`. */
export async function findOwnValue(
  request: CopyRequest,
  stores: OpenStore[],
  draft: string,
): Promise<string | undefined> {
  const { ownValues } = request
  // The steps were given the draft as their runtime directory. The name of the folder above it is unique.
  const path = basename(dirname(draft))
  const urls = stores.flatMap(({ address: { url } }) => (url ? [[url, 'address']] : []))
  const texts = { ...ownValues.texts, ...Object.fromEntries(urls), [path]: 'path' }
  const search = new Search({ texts, ports: ownValues.ports })
  for (const {
    request: { store },
    address,
  } of stores) {
    for (const { definition } of (await store.schemaOf?.(address)) ?? []) search.read(`${definition}\n`)
    await store.dump?.(address, (text) => search.read(text))
  }
  await readFiles(join(draft, 'data'), search)
  return search.found() ?? namedVariable(request)
}

/**
 * No search finds a secret that was hashed, or a name as common as `main`, so a step that names such a variable is
 * taken to store it. Its imports don't count: an app's settings name the secret whether or not a seed uses it.
 */
async function namedVariable(request: CopyRequest): Promise<string | undefined> {
  const variables = request.environment({})
  const secret = variables.HARNESS_SECRET
  const holders = Object.keys(variables).filter((name) => secret && variables[name]?.includes(secret))
  const { filesRunBy } = await import('../steps/imports.ts')
  const { migrations, steps } = await request.recipe()
  const { root } = request.project.worktree
  const textOf = (name: string): string =>
    statSync(resolve(root, name)).size > LARGEST_PROGRAM ? '' : readFileSync(resolve(root, name), 'utf8')
  const programs = [...migrations, ...steps].filter(runsCode)
  const commands = programs.flatMap(({ name }) => [name, ...scriptsBehind(root, name).map(({ text }) => text)])
  const files = programs.flatMap((step) => [...filesRunBy(root, step), ...((step.readsAnything && step.inputs) || [])])
  const texts = [...commands, ...files.map(textOf)]
  const words = new Set(texts.flatMap((text) => text.match(/\w+/g) ?? []))
  return [...holders, 'HARNESS_HOST', 'HARNESS_WORKTREE'].find((name) => words.has(name))
}

/** Looks for a stack's own values in text that arrives in pieces. */
export class Search {
  readonly #meanings: Map<string, string>
  readonly #controls: string[]
  readonly #pattern: RegExp
  readonly #overlap: number
  readonly #seen = new Set<string>()
  #end = ''

  constructor({ texts, ports }: OwnValues) {
    const bare = ports.filter((port) => port >= LOWEST_TELLING_PORT)
    const addresses = ports.flatMap((port) => ['localhost', '127.0.0.1', '[::1]'].map((host) => `${host}:${port}`))
    this.#meanings = new Map([...addresses.map((text) => [text, 'address'] as const), ...Object.entries(texts)])
    const lowest = Math.min(...bare)
    this.#controls = bare.length > 0 ? Array.from({ length: CONTROLS }, (_, step) => String(lowest - 1 - step)) : []
    const all = [...this.#meanings.keys(), ...bare.map(String), ...this.#controls]
    this.#pattern = new RegExp(all.map(patternOf).join('|'), 'g')
    this.#overlap = Math.max(...all.map(({ length }) => length))
  }

  read(piece: string): void {
    const text = this.#end + piece
    for (const [match] of text.matchAll(this.#pattern)) this.#seen.add(match)
    // A value may be split between two pieces. The letter keeps the end of a longer number from passing for a port.
    this.#end = text.length > this.#overlap ? `x${text.slice(-this.#overlap)}` : text
  }

  found(): string | undefined {
    const [meaning] = [...this.#seen].flatMap((match) => this.#meanings.get(match) ?? [])
    const hasBarePort = this.#seen.size > 0 && !this.#controls.some((number) => this.#seen.has(number))
    return meaning ?? (hasBarePort ? 'port' : undefined)
  }
}

/** A number or a path counts only whole: not in `124621`, `0.24621` or `src/app`. The other values are random. */
function patternOf(text: string): string {
  const escaped = text.replace(/\W/g, '\\$&')
  if (/^(\d+$|\/)/.test(text)) return `(?<![\\w.])${escaped}(?=\\W)`
  return /:\d+$/.test(text) ? `${escaped}(?=\\D)` : escaped
}

async function readFiles(dir: string, search: Search): Promise<void> {
  for (const entry of readdirSync(dir, { withFileTypes: true })) {
    const path = join(dir, entry.name)
    search.read(`${entry.name}\n`)
    if (entry.isDirectory()) await readFiles(path, search)
    else if (entry.isSymbolicLink()) search.read(readlinkSync(path))
    else if (entry.isFile()) for await (const piece of createReadStream(path, 'utf8')) search.read(piece)
    search.read('\n')
  }
}
