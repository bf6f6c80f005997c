import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { root } from './playground.ts'

/** The commit of version 0.1.0, whose records have format 1. */
export const FIRST_RELEASE = 'b47a262'

/** Builds that commit in `dir`, from git's history and with today's packages. Returns its `bin/harness`. */
export async function buildFirstRelease(dir) {
  const parts = ['bin', 'lib', 'scripts', 'package.json', 'tsconfig.json']
  await execa('git', ['archive', FIRST_RELEASE, ...parts], { cwd: root }).pipe('tar', ['-x', '-C', dir])
  symlinkSync(join(root, 'node_modules'), join(dir, 'node_modules'))
  await execa('node_modules/.bin/jiti', ['scripts/build.ts'], { cwd: dir })
  return join(dir, 'bin/harness')
}
