import { join } from 'node:path'
import { portKeys, variablePrefix } from '../config/names.ts'
import type { Project } from '../config/project.ts'
import { MISSING, unless } from '../errors/expected.ts'
import { silent, type Progress } from '../errors/progress.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'
import { worktreeDir } from '../ownership/folders.ts'
import { addressIn, fixedInFile } from './fixed-addresses.ts'
import { withoutOtherCheckouts } from './other-checkouts.ts'
import { unclearLines } from './unclear-lines.ts'

/** Things of one kind to say. Each has an id, by which it is said only once. */
interface Topic {
  items: { id: string; text: string }[]
  sentence: (list: string) => string
}

const LISTED = 3

/** Says once for each worktree what may surprise its user about the variables. */
export function mentionVariables(project: Project, progress: Progress): void {
  if (progress === silent) return
  const topics = topicsOf(project)
  const ids = topics.flatMap(({ items }) => items.map(({ id }) => id))
  if (ids.length === 0) return
  const file = join(worktreeDir(project.worktree), 'mentioned.json')
  const known = unless(UNREADABLE, () => readRecord<{ names: string[] }>(file, ['names']))?.names ?? []
  if (ids.every((id) => known.includes(id))) return
  // The folder is there from the first `up`. Making it for a test run would leave something that nothing sweeps.
  unless(MISSING, () => {
    writeRecord(file, { names: [...new Set([...known, ...ids])] })
    for (const { items, sentence } of topics) {
      const fresh = items.filter(({ id }) => !known.includes(id)).map(({ text }) => text)
      const more = fresh.length > LISTED ? ` and ${fresh.length - LISTED} more` : ''
      if (fresh.length > 0) progress.notice(sentence(fresh.slice(0, LISTED).join(', ') + more))
    }
  })
}

function topicsOf(project: Project): Topic[] {
  return [
    {
      items: fixedInFile(project, project.fileVariables).map(({ name, address }) => ({
        id: name,
        text: `${name} (${address})`,
      })),
      sentence: (list) => `envFile gives every worktree the same address in ${list}. For the fix, run harness doctor`,
    },
    {
      items: unclearLines(project).map(({ id, message }) => ({ id, text: message })),
      sentence: (list) => `${list}. For the fix, run harness doctor`,
    },
    {
      items: replacedByServices(project).map(({ name, service }) => ({
        id: `replaced ${name}`,
        text: `${name} (service ${service})`,
      })),
      sentence: (list) =>
        `A service's address replaces the env file's value of ${list}. If the app means something else by it, rename the service or set the variable under env`,
    },
    {
      items: droppedPaths(project).map((name) => ({ id: `dropped ${name}`, text: name })),
      sentence: (list) =>
        `What leads into another checkout is left out of ${list}. Install this worktree's own packages, as with setup in the config`,
    },
  ]
}

/** The app's own variables that a service's name happens to spell, as `mail` does `MAIL_PORT`. */
function replacedByServices({
  services,
  env,
  fileVariables,
  namesInFiles = [],
}: Project): { name: string; service: string }[] {
  return services.flatMap((service) => {
    const url = `${variablePrefix(service.name)}_URL`
    const value = fileVariables[url]?.replace(/\/$/, '')
    // A plain local address is just what the service's is there to replace.
    const losesSomething = service.port !== 'none' && value && value !== `${service.scheme}://${addressIn(value)}`
    return [...portKeys(service).map((key) => `${variablePrefix(key)}_PORT`), ...(losesSomething ? [url] : [])]
      .filter((name) => namesInFiles.includes(name) && !(name in env))
      .map((name) => ({ name, service: service.name }))
  })
}

/** PATH is not among them: package managers put every folder above a nested worktree on it. */
function droppedPaths({ worktree }: Project): string[] {
  const { VIRTUAL_ENV = '', CONDA_PREFIX = '', PYTHONPATH = '', NODE_PATH = '', BUNDLE_GEMFILE = '' } = process.env
  const given = { VIRTUAL_ENV, CONDA_PREFIX, PYTHONPATH, NODE_PATH, BUNDLE_GEMFILE }
  const kept = withoutOtherCheckouts(given, worktree)
  return Object.entries(given).flatMap(([name, value]) => (kept[name] === value ? [] : name))
}
