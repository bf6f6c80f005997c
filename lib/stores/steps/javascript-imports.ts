import { existsSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { dirname, join } from 'node:path'
import { convertPathToPattern, globSync } from 'tinyglobby'
import resolver from 'enhanced-resolve'

const SPECIFIER = /\b(?:from|import|require|new URL)\s*\(?\s*(['"`])([^'"`\n]+)\1/g

const OPTIONS = {
  conditionNames: ['node', 'import', 'require'],
  extensions: ['.ts', '.tsx', '.mts', '.cts', '.js', '.jsx', '.mjs', '.cjs', '.json'],
  extensionAlias: { '.js': ['.js', '.ts', '.tsx'], '.mjs': ['.mjs', '.mts'], '.cjs': ['.cjs', '.cts'] },
}

const resolvers = new Map<string | undefined, ReturnType<typeof resolver.create>>()

/** The files that JavaScript or TypeScript imports, by relative paths, tsconfig's `paths`, `#imports` or packages. */
export async function javascriptImports(text: string, file: string): Promise<string[]> {
  const folder = dirname(file)
  // A tsconfig.json that can't be read, as when its base isn't installed, fails every look-up that uses it.
  const tsconfigs = [...new Set([undefined, nearestTsconfig(folder)])]
  const specifiers = new Set([...text.matchAll(SPECIFIER)].map(([, , specifier = '']) => specifier))
  const found = [...specifiers].map(async (specifier) => {
    if (isBuiltin(specifier)) return []
    if (!specifier.includes('${'))
      return (await Promise.all(tsconfigs.map((tsconfig) => resolveFrom(folder, specifier, tsconfig)))).flat()
    // `./plans/${name}.js` may be any file that fits.
    const pattern = specifier.split(/\$\{[^}]*\}/).map((part) => part && convertPathToPattern(part))
    return specifier.startsWith('.') ? globSync(`${pattern.join('*')}*`, { cwd: folder, absolute: true }) : []
  })
  return (await Promise.all(found)).flat()
}

/** The pattern also matches prose and packages that aren't installed, so what doesn't resolve is no import. */
function resolveFrom(folder: string, specifier: string, tsconfig?: string): Promise<string[]> {
  const resolve = resolvers.get(tsconfig) ?? resolver.create({ ...OPTIONS, tsconfig: tsconfig ?? false })
  resolvers.set(tsconfig, resolve)
  return new Promise((done) => resolve(folder, specifier, (_error, path) => done(path ? [path] : [])))
}

function nearestTsconfig(folder: string): string | undefined {
  const found = ['tsconfig.json', 'jsconfig.json'].map((name) => join(folder, name)).find((file) => existsSync(file))
  return found ?? (folder === '/' || existsSync(join(folder, '.git')) ? undefined : nearestTsconfig(dirname(folder)))
}
