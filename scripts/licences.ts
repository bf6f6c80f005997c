import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { globSync } from 'tinyglobby'

/** The licence of each package that one of `files` belongs to, as one text. */
export function licencesOf(files: string[]): string {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []))
  return [...folders].toSorted().map(licenceOf).join('\n\n\n')
}

/** A package without a licence file states its terms at the end of its README, or only in package.json. */
function licenceOf(folder: string): string {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
  const read = (pattern: string): string[] =>
    globSync(pattern, { cwd: folder, absolute: true, caseSensitiveMatch: false }).map((file) =>
      readFileSync(file, 'utf8'),
    )
  const [text = `By ${author?.name ?? author ?? `the authors of ${name}`}.`] = [
    ...read('licen[sc]e*'),
    ...read('readme.md').flatMap((readme) => /^#+ *licen[sc]e[^]*/im.exec(readme) ?? []),
  ]
  return `## ${name} ${version} (${license})\n\n${text.trim()}`
}
