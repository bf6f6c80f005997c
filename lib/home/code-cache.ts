import {
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { Script } from 'node:vm'
import { unless, UNWRITABLE } from '../errors/expected.ts'
import { newNonce } from './nonce.ts'
import { entriesOf, mainHomePath, privateDir, removeTree } from './paths.ts'

/** Set by the build. V8 itself checks only a source's length before it trusts a cache. */
declare const BUILD_ID: string

const UNUSABLE = ['usage', ...UNWRITABLE]
const WEEK = 7 * 24 * 3600 * 1000

const loaded = new Map<string, { exports: unknown }>()

/**
 * `require` for the bundles in dist/, with the bytecode of an earlier run. Compiling is a third of a short command's
 * time, and Node 20 has no cache of its own. Each `use` has its own, since only functions that ran are saved.
 */
export function requireCached(file: string, use: string): unknown {
  const known = loaded.get(file)
  if (known) return known.exports
  const cache = (): string => join(cacheDir(), `code-${BUILD_ID}-${process.version}`, `${basename(file)}-${use}`)
  const cachedData = unless(UNUSABLE, () => readFileSync(cache()))
  const script = new Script(asFunction(file), { filename: file, cachedData })
  if (!cachedData || script.cachedDataRejected)
    process.once('exit', () => unless(UNUSABLE, () => save(cache(), script)))

  const module = { exports: {} }
  loaded.set(file, module)
  // Every bundle finds the same packages as this one, and node:module is slow to load.
  const load = (id: string): unknown =>
    id.startsWith('./vendor/') ? requireCached(join(dirname(file), id), use) : require(id)
  script.runInThisContext()(module.exports, Object.assign(load, require), module, file, dirname(file))
  return module.exports
}

/** It is read in place, since each copy of a bundle costs a garbage collection. The build leaves only ASCII. */
function asFunction(file: string): string {
  const [start, end] = ['(function (exports, require, module, __filename, __dirname) {', '\n})']
  const descriptor = openSync(file, 'r')
  try {
    const { size } = fstatSync(descriptor)
    const source = Buffer.alloc(start.length + size + end.length)
    source.write(start)
    source.write(end, start.length + readSync(descriptor, source, start.length, size, 0))
    return source.toString('latin1')
  } finally {
    closeSync(descriptor)
  }
}

/** harness's own tests each have a new home, and share one cache through the variable. */
function cacheDir(): string {
  return process.env.HARNESS_CODE_CACHE ?? mainHomePath('cache')
}

function save(cache: string, script: Script): void {
  // A command that keeps no state shouldn't be the one to create the home.
  if (!existsSync(mainHomePath())) return
  for (const other of entriesOf(cacheDir())) {
    if (basename(other).startsWith('code-') && Date.now() - statSync(other).mtimeMs > WEEK) removeTree(other)
  }
  const draft = join(privateDir(dirname(cache)), `${newNonce()}.draft`)
  writeFileSync(draft, script.createCachedData(), { mode: 0o600 })
  renameSync(draft, cache)
}
