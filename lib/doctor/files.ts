import { join } from 'node:path'
import { parse } from 'jsonc-parser'
import { globSync } from 'tinyglobby'
import { APP_FOLDERS } from '../config/env-files.ts'
import type { Project } from '../config/project.ts'
import { readText } from '../config/text.ts'
import { MISSING, unless } from '../errors/expected.ts'

/** The matching files where apps live: the root, each service's folder, and the usual ones. */
export function appFiles({ worktree, services }: Project, pattern: string): string[] {
  const folders = ['.', 'apps/*', 'packages/*', ...APP_FOLDERS, ...services.map(({ cwd }) => cwd)]
  const patterns = folders.map((folder) => join(folder, pattern))
  return globSync(patterns, { cwd: worktree.root, dot: true, expandDirectories: false }).toSorted()
}

/** A source file's lines, with the comments blanked. */
export function codeLines({ worktree }: Project, file: string): string[] {
  return readText(join(worktree.root, file))
    .split('\n')
    .map((line) => line.replace(/^\s*(\/\*|\*).*|(^|\s)\/\/.*/, ''))
}

/** Reads JSON with comments as far as it parses. The tool that owns the file reports its syntax errors. */
export function readJson<T>(file: string): T | undefined {
  return unless(MISSING, () => parse(readText(file)) as T)
}
