import { relative } from 'node:path'
import type { Finding, Step } from './finding.ts'
import type { Folder } from './folder.ts'

interface PackageManager {
  name: string
  lockfiles: string[]
  /** Leaves the lockfile as it is, and is quick when there is nothing to do. */
  install: string
  exec: string
  /** What goes between a script and its arguments. */
  separator: string
}

const NPM: PackageManager = {
  name: 'npm',
  lockfiles: ['package-lock.json', 'npm-shrinkwrap.json'],
  // `npm ci` alone would empty node_modules under running services, and `npm install` alone takes half-written
  // packages for whole ones. npm writes that file when an install has finished.
  install: 'if rm node_modules/.package-lock.json 2>/dev/null; then npm install --no-save; else npm ci; fi',
  exec: 'npx',
  separator: ' --',
}

const UNLOCKED_NPM: PackageManager = { ...NPM, install: 'npm install --no-save' }

const MANAGERS: PackageManager[] = [
  { name: 'pnpm', lockfiles: ['pnpm-lock.yaml'], install: 'pnpm install', exec: 'pnpm exec', separator: '' },
  { name: 'yarn', lockfiles: ['yarn.lock'], install: 'yarn install', exec: 'yarn', separator: '' },
  { name: 'bun', lockfiles: ['bun.lock', 'bun.lockb'], install: 'bun install', exec: 'bunx', separator: '' },
  NPM,
]

export function packages(folder: Folder): Finding | undefined {
  const { dependencies, devDependencies } = folder.manifest
  const needed = Object.keys({ ...dependencies, ...devDependencies }).length > 0 || folder.members.length > 0
  if (folder.workspace || !needed) return undefined
  const { name, install } = managerOf(folder)
  return {
    guess: `Packages are installed with ${name}`,
    setup: [afterInstall(folder, install)],
    makes: ['node_modules/'],
  }
}

/** A setup step that runs again whenever the lockfile changes. */
export function afterInstall(folder: Folder, run: string, ...inputs: string[]): Step {
  const top = folder.workspace ?? folder
  const lockfile = top.find(...managerOf(top).lockfiles)
  return { run, inputs: [...inputs, relative(folder.dir, top.path(lockfile ?? 'package.json'))] }
}

/** The command that runs an installed program. Only the root's are on PATH for a step. */
export function installed(folder: Folder, command: string): string {
  return folder.dir === '.' ? command : `${managerOf(folder).exec} ${command}`
}

export function managerOf(folder: Folder): PackageManager {
  const top = folder.workspace ?? folder
  const declared = MANAGERS.find(({ name }) => top.manifest.packageManager?.startsWith(`${name}@`))
  const manager = declared ?? MANAGERS.find(({ lockfiles }) => top.find(...lockfiles)) ?? NPM
  return manager === NPM && !top.find(...NPM.lockfiles) ? UNLOCKED_NPM : manager
}
