import { readdirSync } from 'node:fs'
import { basename, join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import {
  cosmiconfigSync,
  defaultLoaders,
  type LoaderSync,
  type OptionsSync,
  type PublicExplorerSync,
} from 'cosmiconfig'
import { HarnessError } from '../errors/error.ts'
import { homePath } from '../home/paths.ts'
import { readText } from './text.ts'

const EXTENSIONS = ['yaml', 'yml', 'json', 'ts', 'mts', 'js', 'mjs', 'cjs']

/** In order of precedence. */
const CONFIG_FILES: readonly string[] = [
  ...EXTENSIONS.map((extension) => `harness.config.${extension}`),
  '.harnessrc',
  ...EXTENSIONS.map((extension) => `.harnessrc.${extension}`),
  'package.json',
]

/** The unchecked config at a worktree's root. Searching upwards would find the main checkout's from a nested one. */
export async function readConfig(root: string): Promise<{ file: string; content: unknown } | undefined> {
  const present = new Set(readdirSync(root))
  const searchPlaces = CONFIG_FILES.filter((file) => present.has(file))
  if (searchPlaces.length === 0) return undefined
  const yaml = explained((file) => defaultLoaders['.yaml'](file, readText(file)))
  const json = explained((file) => defaultLoaders['.json'](file, readText(file)))
  const code: LoaderSync = (file) => importDefault(file).catch((error) => explain(file, error))
  // An asynchronous search would first start Node's thread pool. Only a module's content is a promise.
  const found = explorerWith({
    searchPlaces,
    searchStrategy: 'none',
    cache: false,
    loaders: {
      noExt: yaml,
      '.yaml': yaml,
      '.yml': yaml,
      '.json': json,
      ...Object.fromEntries(['.ts', '.mts', '.js', '.mjs', '.cjs'].map((extension) => [extension, code])),
    },
  }).search(root)
  return found ? { file: basename(found.filepath), content: (await found.config) ?? {} } : undefined
}

/**
 * `cosmiconfig()` reads settings for itself from the current folder: it would run a `.config/config.js` there, and
 * fail on a package.json with a byte order mark. A worker thread can't change its folder, so this only pretends to.
 */
function explorerWith(options: Partial<OptionsSync>): PublicExplorerSync {
  // oxlint-disable-next-line typescript/unbound-method -- It is only put back.
  const { cwd } = process
  process.cwd = () => __dirname
  try {
    return cosmiconfigSync('harness', options)
  } finally {
    process.cwd = cwd
  }
}

/** A user's JavaScript or TypeScript module's default export, read afresh. */
async function importDefault(file: string): Promise<unknown> {
  const { createJiti } = await import('jiti')
  return createJiti(file, { moduleCache: false, fsCache: join(homePath('cache'), 'jiti') }).import(file, {
    default: true,
  })
}

function explained(load: (file: string) => unknown): LoaderSync {
  return (file) => {
    try {
      return load(file)
    } catch (error) {
      return explain(file, error)
    }
  }
}

function explain(file: string, error: unknown): never {
  if (error instanceof HarnessError || !(error instanceof Error)) throw error
  const lines = new Set(
    stripVTControlCharacters(error.message)
      .replace(/^\w+ Error in .*\n/, '')
      .split('\n')
      .filter((line) => line.trim()),
  )
  // The parsers quote the lines at fault, before or after their reason.
  const detail = [...lines].filter((line) => /^[\s>\d]*\||^-*\^$/.test(line))
  const reason = [...lines].find((line) => !detail.includes(line))?.replace(/ while parsing .*/, '')
  const hint = error.message.includes('\u00A0')
    ? 'Replace its no-break spaces with plain ones'
    : 'Correct the file, then try again'
  throw new HarnessError({ code: 'config', message: `${basename(file)} can't be read: ${reason}`, detail, hint })
}
