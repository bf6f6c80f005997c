import { randomUUID } from 'node:crypto'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { basename, resolve } from 'node:path'
import { toJsonSchema } from '@valibot/to-json-schema'
import { build, type BuildOptions, type Plugin } from 'esbuild'
import { globSync } from 'tinyglobby'
import { configSchema } from '../lib/config/schema.ts'
import { buildLazily } from './lazy-bundle.ts'
import { licencesOf } from './licences.ts'

const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'))
/**
 * Loaded from node_modules at run time: the peers, the `dependencies`, which read files of their own, and two that
 * pg and cosmiconfig mention but never load here. Every other library is a devDependency, and is bundled.
 */
const EXTERNAL = [...Object.keys({ ...dependencies, ...peerDependencies }), 'pg-native', 'typescript']
/** Small once unused parts are dropped, and needed by almost every command. */
const INLINED = ['@noble/hashes', 'chalk', 'commander', 'cosmiconfig', 'fastest-levenshtein', 'valibot']

/** Lets a bundle leave out a file of lib/ whose exports it doesn't use, and so all that only that file imports. */
const pureFiles: Plugin = {
  name: 'pure-files',
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir, kind }) =>
      kind === 'import-statement' ? { path: resolve(resolveDir, path), sideEffects: false } : undefined,
    )
  },
}

/** cosmiconfig needs these only for its asynchronous search and its TypeScript loader. They take 3 ms to load. */
const leanCosmiconfig: Plugin = {
  name: 'lean-cosmiconfig',
  setup(bundler) {
    bundler.onResolve({ filter: /^(crypto|fs\/promises)$/ }, ({ path, importer }) =>
      importer.includes('/cosmiconfig/') ? { path, namespace: 'unused' } : undefined,
    )
    bundler.onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {}' }))
  },
}

/** To rule out Cloudflare, pg makes a `Response`, for which Node 20 loads all of fetch. That doubles pg's time to load. */
const leanPg: Plugin = {
  name: 'lean-pg',
  setup(bundler) {
    bundler.onLoad({ filter: /\/pg\/lib\/stream\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace("typeof Response === 'function'", 'false'),
    }))
  },
}

/** mysql2 carries Amazon's certificates for a named TLS profile, which no URL of harness's can ask for. They take 170 KB. */
const leanMysql: Plugin = {
  name: 'lean-mysql',
  setup(bundler) {
    bundler.onLoad({ filter: /\/mysql2\/lib\/constants\/ssl_profiles\.js$/ }, () => ({
      contents: 'module.exports = {}',
    }))
  },
}

const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  // Node's ES module loader adds about 10 ms to every start.
  format: 'cjs',
  supported: { 'dynamic-import': false },
  minify: !process.env.HARNESS_DEBUG,
  define: { 'import.meta.url': '__filename', BUILD_ID: JSON.stringify(randomUUID().slice(0, 8)) },
  metafile: true,
  outdir: 'dist',
  external: EXTERNAL,
  plugins: [pureFiles, leanPg, leanMysql],
  logLevel: 'warning',
} satisfies BuildOptions

const chunks: Record<string, string> = {}

/** Moves each library into a chunk of its own, which is read only by the code paths that import it. */
const vendorChunks: Plugin = {
  name: 'vendor-chunks',
  setup(bundler) {
    bundler.onResolve({ filter: /^[@a-z]/ }, ({ path, importer }) => {
      const stays = [...EXTERNAL, ...INLINED].some((name) => path === name || path.startsWith(`${name}/`))
      if (stays || isBuiltin(path) || importer.includes('node_modules')) return undefined
      const chunk = `vendor/${path.replaceAll('/', '-')}`
      chunks[chunk] = path
      return { path: `./${chunk}.js`, external: true }
    })
  },
}

function entries(pattern: string, name: (file: string) => string | undefined): Record<string, string> {
  return Object.fromEntries(globSync(pattern).map((file) => [name(file), `./${file}`]))
}

function programName(file: string): string | undefined {
  return basename(file).split('.')[0]
}

rmSync('dist', { recursive: true, force: true })
const programs = entries('lib/**/*.main.ts', programName)
// These two must go on working after the worktree's node_modules is deleted, so each is a single file.
const selfContained = entries('lib/**/{supervisor,cleanup}.main.ts', programName)
const plugins = [pureFiles, leanCosmiconfig, vendorChunks]
const results = await Promise.all([
  // The guardian pipes the cleanup in as a script, whose variables would be globals, and clash with Bun's own.
  build({ ...shared, entryPoints: selfContained, banner: { js: '(() => {' }, footer: { js: '})()' } }),
  buildLazily('cli', programs.cli ?? '', { ...shared, plugins }),
  build({
    ...shared,
    plugins,
    entryPoints: {
      ...entries('lib/index.ts', programName),
      ...entries('lib/integrations/*/index.ts', (file) => file.split('/')[2]),
      ...Object.fromEntries(Object.entries(programs).filter(([name]) => !(name in selfContained) && name !== 'cli')),
    },
  }),
  build({
    ...shared,
    format: 'esm',
    supported: {},
    define: {},
    packages: 'external',
    outExtension: { '.js': '.mjs' },
    entryPoints: entries('lib/**/*.main.mts', programName),
  }),
])
// This package's main file hides its imports from bundlers.
const alias = { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' }
const vendored = await build({ ...shared, entryPoints: chunks, alias })

// Bundles are read as ASCII, and esbuild escapes all but the characters in regular expressions.
for (const file of globSync('dist/**/*.js')) {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  writeFileSync(file, readFileSync(file, 'utf8').replace(/[^\0-~]/g, escaped))
}

const bundled = [...results, vendored].flatMap(({ metafile }) => Object.keys(metafile.inputs))
writeFileSync('dist/vendor/LICENSES.txt', licencesOf(bundled))
writeFileSync('dist/schema.json', JSON.stringify(toJsonSchema(configSchema, { errorMode: 'ignore' }), null, 2))
