import { join } from 'node:path'

// Both lib/ and dist/ sit directly under the package, so this holds in the source and in every bundle.
export const packageRoot: string = join(__dirname, '..')

/** The path of a bundled program: `lib/…/NAME.main.ts` is built into `dist/NAME.js`. */
export function programPath(name: string): string {
  return join(packageRoot, 'dist', `${name}.js`)
}

/** Node's arguments for a program that loads our `dependencies`. Under Yarn's Plug'n'Play, it needs Yarn's map of them. */
export function programArguments(name: string): string[] {
  if (!process.versions.pnp) return [programPath(name)]
  const { createRequire } = process.getBuiltinModule('node:module')
  return ['--require', createRequire(__filename).resolve('pnpapi'), programPath(name)]
}
