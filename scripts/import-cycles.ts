import { build } from 'esbuild'
import { globSync } from 'tinyglobby'

// Fails on a cycle of imports among the files that the arguments match. oxlint's own rule doesn't follow `import()`.

const { metafile } = await build({
  entryPoints: globSync(process.argv.slice(2)),
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
  outdir: 'unwritten',
  write: false,
  metafile: true,
})

const finished = new Set<string>()

/** `trail` is the chain of importers that led here. */
function visit(file: string, trail: string[]): void {
  if (trail.includes(file)) {
    process.stderr.write(`An import cycle: ${[...trail.slice(trail.indexOf(file)), file].join('\n  → ')}\n`)
    process.exitCode = 1
  } else if (!finished.has(file)) {
    for (const { path } of metafile.inputs[file]?.imports ?? []) visit(path, [...trail, file])
    finished.add(file)
  }
}

for (const file of Object.keys(metafile.inputs)) visit(file, [])
