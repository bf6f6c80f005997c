import { existsSync } from 'node:fs'
import { basename, isAbsolute, join, relative } from 'node:path'
import type { FailedTest, Failure } from '../verdict.ts'
import { listFiles } from './list.ts'

/** Runners give paths from their own folder, or only a file's name. This makes each open from the worktree's root. */
export async function withPlacesFromRoot(failures: Failure[], root: string, cwd: string): Promise<Failure[]> {
  const opens = (file: string): boolean => isAbsolute(file) || existsSync(join(root, file))
  const tests = failures.flatMap((failure) => [failure, ...failure.alike])
  const lost = new Set(tests.flatMap(({ place }) => (place && !opens(fileOf(place)) ? basename(fileOf(place)) : [])))
  const namesakes = lost.size > 0 ? (await listFiles(root)).filter((file) => lost.has(basename(file))) : []

  const located = <T extends FailedTest>(test: T): T => {
    const { place, name } = test
    if (!place || isAbsolute(place)) return test
    const given = fileOf(place)
    const fromCwd = relative(root, join(cwd, given))
    const suffix = `/${given.replace(/^(?:\.\.?\/)+/, '')}`
    const candidates = namesakes.filter((file) => `/${file}`.endsWith(suffix))
    const file = opens(fromCwd) ? fromCwd : opens(given) ? given : likeliest(candidates, name)
    if (!file) return test
    const renamed = name.startsWith(`${given} `) ? file + name.slice(given.length) : name
    return { ...test, name: renamed, place: file + place.slice(given.length) }
  }
  return failures.map((failure) => ({ ...located(failure), alike: failure.alike.map(located) }))
}

/** A test's name often holds its package or its task's label. Where that doesn't decide, there is no answer. */
function likeliest(files: string[], name: string): string | undefined {
  const words = new Set(name.split(/\W+/))
  const score = (file: string): number => file.split(/\W+/).filter((word) => words.has(word)).length
  const [best, next] = files.toSorted((one, other) => score(other) - score(one))
  return best && next && score(best) === score(next) ? undefined : best
}

function fileOf(place: string): string {
  return place.replace(/:\d+$/, '')
}
