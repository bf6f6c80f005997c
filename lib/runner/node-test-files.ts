import { readdirSync, statSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'

const TEST_FILE = /(?:^|\/)test\/.+\.[cm]?[jt]s$|(?:^|\/)(?:test|test-[^/]+|[^/]+[._-]test)\.[cm]?[jt]s$/
const HIDDEN = /(?:^|\/)\./
/** Later versions take globs, and neither enter hidden folders nor follow links. */
const IS_NODE_20 = process.versions.node.startsWith('20.')

/**
 * `node --test` has no option to exclude a folder. These arguments name the files that it would find by itself in the
 * current folder, apart from those in `excluded`. There are none if it wouldn't look there anyway.
 */
export function nodeTestFiles(excluded: string[]): string[] {
  if (!IS_NODE_20 && excluded.every((folder) => HIDDEN.test(relative('.', folder)))) return []
  const files = filesIn('.', excluded).filter(
    (file) => TEST_FILE.test(file) && (file.endsWith('js') || Reflect.get(process.features, 'typescript')),
  )
  // With no argument, it would search after all.
  if (files.length === 0) return ['*.test.js']
  return IS_NODE_20 ? files : files.map((file) => file.replace(/[*?[\]{}()\\]/g, '?'))
}

function filesIn(dir: string, excluded: string[]): string[] {
  return (unless([...MISSING, 'EACCES'], () => readdirSync(dir, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const path = join(dir, entry.name)
    if (entry.name === 'node_modules' || (!IS_NODE_20 && HIDDEN.test(entry.name))) return []
    const target = IS_NODE_20 && entry.isSymbolicLink() ? statSync(path, { throwIfNoEntry: false }) : entry
    if (!target?.isDirectory()) return path
    return excluded.includes(resolve(path)) ? [] : filesIn(path, excluded)
  })
}
