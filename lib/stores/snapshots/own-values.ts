import { createReadStream, lstatSync, readFileSync, readlinkSync, statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { StringDecoder } from 'node:string_decoder'
import { portKeys, seedServicesOf, variablePrefix } from '../../config/names.ts'
import { scriptsBehind } from '../../config/package-scripts.ts'
import type { Service } from '../../config/project.ts'
import { MISSING, expecting } from '../../errors/expected.ts'
import { entriesOf } from '../../home/paths.ts'
import { runsCode } from '../steps/step.ts'
import type { CopyRequest, OpenStore, OwnValues, ServiceTraces } from '../store.ts'

/** A number below this is too common in data to be taken for a port when it stands alone. */
const LOWEST_TELLING_PORT = 10_000

const LARGEST_PROGRAM = 10_000_000

const ZEROS = Buffer.alloc(262_144)

/** How many numbers just below the stack's ports are looked for too. Ids that count up to a port pass through them. */
const CONTROLS = 40

/** What the draft of a snapshot holds of the stack that built it, in words such as `address`. */
export async function findOwnValue(
  request: CopyRequest,
  stores: OpenStore[],
  draft: string,
  traces?: ServiceTraces,
): Promise<string | undefined> {
  const { ownValues } = request
  const urls = stores.flatMap(({ address: { url } }) => (url ? [[url, 'address']] : []))
  const texts = { ...ownValues.texts, ...Object.fromEntries(urls), [pathMarkOf(draft)]: 'path' }
  const search = new Search({ texts, ports: [...ownValues.ports, ...(traces?.ports ?? [])] })
  for (const {
    request: { store },
    address,
  } of stores) {
    for (const { definition } of (await store.schemaOf?.(address)) ?? []) search.read(`${definition}\n`)
    await store.dump?.(address, (text) => search.read(text))
  }
  const steps = await stepTexts(request)
  // What a step stores can't be told from a server's note, so the path counts everywhere if a step knows it.
  const counted = firstNamed(steps, holdersOf(request, 'HARNESS_RUNTIME_DIR')) && pathMarkOf(draft)
  for (const entry of entriesOf(join(draft, 'data'))) {
    const notes = traces?.notes.get(basename(entry)) ?? traces?.notes.get('.') ?? []
    search.ignored = notes.filter((text) => text !== counted)
    await readFiles(entry, search)
  }
  return search.found() ?? namedVariable(request, steps)
}

/** The steps were given the draft as their runtime directory. The name of the folder above it is unique. */
export function pathMarkOf(draft: string): string {
  return basename(dirname(draft))
}

/** The texts of the steps themselves. Their imports don't count: an app's settings name the secret whether or not a seed uses it. */
async function stepTexts(request: CopyRequest): Promise<string[]> {
  const { filesRunBy } = await import('../steps/imports.ts')
  const { migrations, steps } = await request.recipe()
  const { root } = request.project.worktree
  const textOf = (name: string): string =>
    statSync(resolve(root, name)).size > LARGEST_PROGRAM ? '' : readFileSync(resolve(root, name), 'utf8')
  const programs = [...migrations, ...steps].filter(runsCode)
  const commands = programs.flatMap(({ name }) => [name, ...scriptsBehind(root, name).map(({ text }) => text)])
  const files = programs.flatMap((step) => [...filesRunBy(root, step), ...((step.readsAnything && step.inputs) || [])])
  return [...commands, ...files.map(textOf)]
}

/** No search finds a secret that was hashed, or a name as common as `main`, so a step that names such a variable is taken to store it. */
function namedVariable(request: CopyRequest, steps: string[]): string | undefined {
  const services = seedServicesOf(request.project, request.seed)
  const definitions = services.map((service) => JSON.stringify([service.env, 'run' in service && service.run]))
  const unsearchable = [...holdersOf(request, 'HARNESS_SECRET'), 'HARNESS_HOST', 'HARNESS_WORKTREE']
  return (
    firstNamed([...steps, ...definitions], unsearchable) ??
    (services.length > 0 ? firstNamed(steps, unreachableAddresses(request, services)) : undefined)
  )
}

/** The variables that hold that one's value. */
function holdersOf(request: CopyRequest, name: string): string[] {
  const variables = request.environment({})
  const value = variables[name]
  return Object.keys(variables).filter((other) => value && variables[other]?.includes(value))
}

function firstNamed(texts: string[], names: string[]): string | undefined {
  const words = new Set(texts.flatMap((text) => text.match(/\w+/g) ?? []))
  return names.find((name) => words.has(name))
}

/** A server may compress what it is given. A step has no use for these but to store them, since it can't connect there. */
function unreachableAddresses({ project }: CopyRequest, running: Service[]): string[] {
  return project.services.flatMap((service) => {
    const browserUrl = variablePrefix(service.name, 'BROWSER_URL')
    if (running.includes(service)) return browserUrl
    const ports = portKeys(service).map((key) => variablePrefix(key, 'PORT'))
    return [browserUrl, variablePrefix(service.name, 'URL'), ...ports]
  })
}

/** Looks for a stack's own values in text that arrives in pieces. */
export class Search {
  readonly #meanings: Map<string, string>
  readonly #controls: string[]
  readonly #pattern: RegExp
  readonly #overlap: number
  readonly seen = new Set<string>()
  /** Texts that don't count in what is read next. */
  ignored: string[] = []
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
    for (const [match] of text.matchAll(this.#pattern)) if (!this.ignored.includes(match)) this.seen.add(match)
    // A value may be split between two pieces. The letter keeps the end of a longer number from passing for a port.
    this.#end = text.length > this.#overlap ? `x${text.slice(-this.#overlap)}` : text
  }

  /** Ends a file, so that nothing in it is matched again with the next. */
  end(): void {
    this.read('\n')
    this.#end = ''
  }

  found(): string | undefined {
    const [meaning] = [...this.seen].flatMap((match) => this.#meanings.get(match) ?? [])
    const hasBarePort = this.seen.size > 0 && !this.#controls.some((number) => this.seen.has(number))
    return meaning ?? (hasBarePort ? 'port' : undefined)
  }
}

/** A number or a path counts only whole: not in `124621`, `0.24621` or `src/app`. The other values are random. */
function patternOf(text: string): string {
  const escaped = text.replace(/\W/g, '\\$&')
  if (/^(\d+$|\/)/.test(text)) return `(?<![\\w.])${escaped}(?=\\W)`
  return /:\d+$/.test(text) ? `${escaped}(?=\\D)` : escaped
}

/** Reads a file or a folder. A server that is running may delete its files meanwhile. */
export async function readFiles(path: string, search: Search): Promise<void> {
  const stat = lstatSync(path, { throwIfNoEntry: false })
  search.read(`${basename(path)}\n`)
  if (stat?.isDirectory()) for (const entry of entriesOf(path)) await readFiles(entry, search)
  else if (stat?.isSymbolicLink()) search.read(readlinkSync(path))
  else if (stat?.isFile()) await readFile(path, search).catch(expecting(MISSING))
  search.end()
}

/** A server's journal may be hundreds of megabytes of zeros. */
async function readFile(path: string, search: Search): Promise<void> {
  const decoder = new StringDecoder()
  for await (const piece of createReadStream(path, { highWaterMark: ZEROS.length }))
    search.read(ZEROS.equals(piece) ? '\n' : decoder.write(piece))
}
