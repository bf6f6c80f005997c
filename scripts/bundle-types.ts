import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire, isBuiltin } from 'node:module'
import { dirname, join, relative } from 'node:path'
import { licencesOf } from './licences.ts'

// Turns tsc's output into the published types: what the entry points reach, and no more. A bundled library isn't
// installed in a user's project, so its declarations are copied too.

const EMITTED = 'dist/declarations'
const PUBLISHED = 'dist/types'
/** The name of a module, on a line that is not a comment. */
const IMPORT = /^(?!\s*\/?[*/])(.*\b(?:from |import\(|require\()['"])([^'"]+)/gm
const COMMENT = /^ *\/\*\*(?:(?!\*\/)[^])*\*\/\n/gm

const manifest = JSON.parse(readFileSync('package.json', 'utf8'))
const installed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })
const copied = new Set<string>()

function copy(file: string): void {
  if (copied.has(file)) return
  copied.add(file)
  const target = publishedPath(file)
  const text = readFileSync(file, 'utf8').replace(IMPORT, (whole, before: string, name: string) => {
    if (isBuiltin(name) || installed.some((each) => `${name}/`.startsWith(`${each}/`))) return whole
    const imported = declarationOf(name, file)
    copy(imported)
    return `${before}./${relative(dirname(target), publishedPath(imported)).replace(/\.d\.(c?)ts$/, '.$1js')}`
  })
  mkdirSync(dirname(target), { recursive: true })
  // The config's type is inferred through valibot's, whose comments no user sees, and which are a third of its size.
  writeFileSync(target, file.includes('/valibot/') ? text.replace(COMMENT, '') : text)
}

function declarationOf(name: string, importer: string): string {
  const places = name.startsWith('.')
    ? [join(dirname(importer), name)]
    : [join('node_modules/@types', name), relative('.', createRequire(import.meta.url).resolve(name))]
  const found = places
    .flatMap((place) => [place.replace(/\.(c?)[jt]s$/, '.d.$1ts'), `${place}.d.ts`, `${place}/index.d.ts`])
    .find((path) => /\.d\.c?ts$/.test(path) && existsSync(path))
  if (!found) throw new Error(`${importer} imports ${name}, whose types can't be found`)
  return found
}

function publishedPath(file: string): string {
  return file.replace(EMITTED, PUBLISHED).replace(/^.*node_modules/, `${PUBLISHED}/vendor`)
}

for (const { types } of Object.values<{ types?: string }>(manifest.exports)) {
  if (types) copy(join(types.replace(PUBLISHED, EMITTED)))
}
writeFileSync(`${PUBLISHED}/vendor/LICENSES.txt`, licencesOf([...copied]))
rmSync(EMITTED, { recursive: true })
