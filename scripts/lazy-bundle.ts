import { basename } from 'node:path'
import { build, transform, type BuildOptions, type BuildResult, type Plugin } from 'esbuild'

/**
 * Bundles a program so that what only `import()` reaches costs nothing until then. In a plain bundle every function is
 * declared at the top, and V8 loads each declaration at every start. Here each chunk is inside one function.
 */
export async function buildLazily(
  name: string,
  entry: string,
  options: BuildOptions,
): Promise<BuildResult<{ metafile: true }>> {
  const split = await build({
    ...options,
    entryPoints: { [name]: entry },
    format: 'esm',
    supported: {},
    splitting: true,
    chunkNames: 'chunk-[hash]',
    minify: false,
    write: false,
    metafile: true,
  })
  const chunks = new Map(split.outputFiles.map(({ path, text }) => [basename(path), text]))
  const fromChunks: Plugin = {
    name: 'from-chunks',
    setup(bundler) {
      bundler.onResolve({ filter: /./ }, ({ path }) =>
        chunks.has(basename(path)) ? { path: basename(path), namespace: 'chunk' } : { path, external: true },
      )
      bundler.onLoad({ filter: /./, namespace: 'chunk' }, async ({ path }) => ({
        contents: await asCommonJs(chunks.get(path) ?? ''),
      }))
    },
  }
  await build({ ...options, entryPoints: { [name]: `${name}.js` }, plugins: [fromChunks] })
  return split
}

/** esbuild would make a getter of each export and each `import()`'s result, which costs more than the chunks save. */
async function asCommonJs(chunk: string): Promise<string> {
  const plain = chunk
    .replace(
      /^export (\{[^}]*\});$/m,
      (_, list: string) => `module.exports = ${list.replace(/(\S+) as (\w+)/g, '$2: $1')};`,
    )
    .replace(/\bimport\(("\.\/chunk-\w+\.js")\)/g, 'Promise.resolve().then(() => require($1))')
  return (await transform(plain, { format: 'cjs', platform: 'node', supported: { 'dynamic-import': false } })).code
}
