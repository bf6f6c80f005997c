import { join, resolve } from 'node:path'
import { portKeys, variablePrefix } from '../config/names.ts'
import type { Project } from '../config/project.ts'
import { unless, UNWRITABLE } from '../errors/expected.ts'
import { silent, type Progress } from '../errors/progress.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'
import { worktreeDir } from '../ownership/folders.ts'
import type { Variables } from '../process/shell.ts'
import { stampOf } from '../worktree/digests.ts'
import { digest } from '../worktree/identity.ts'
import { addressIn, fixedInFile } from './fixed-addresses.ts'
import { inheritedCodePaths, withoutOtherCheckouts } from './other-checkouts.ts'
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
  const { worktree, envFiles, namesInFiles, env, services } = project
  // Package managers put every folder above a nested worktree on PATH, which is no news.
  const { PATH: _, ...paths } = inheritedCodePaths()
  const file = join(worktreeDir(worktree), 'mentioned.json')
  const said = unless(UNREADABLE, () => readRecord<{ names: string[]; key?: string }>(file, ['names']))
  const stamps = envFiles.map((name) => stampOf(resolve(worktree.root, name)))
  const key = digest(JSON.stringify([stamps, namesInFiles, env, services, project.databases, paths]), 24)
  if (said?.key === key) return
  const known = said?.names ?? []
  const topics = topicsOf(project, paths)
  const ids = topics.flatMap(({ items }) => items.map(({ id }) => id))
  // The folder is there from the first `up`. Making it for a test run would leave something that nothing sweeps.
  unless(UNWRITABLE, () => {
    writeRecord(file, { names: [...new Set([...known, ...ids])], key })
    for (const { items, sentence } of topics) {
      const fresh = items.filter(({ id }) => !known.includes(id)).map(({ text }) => text)
      const more = fresh.length > LISTED ? ` and ${fresh.length - LISTED} more` : ''
      if (fresh.length > 0) progress.notice(sentence(fresh.slice(0, LISTED).join(', ') + more))
    }
  })
}

function topicsOf(project: Project, paths: Variables): Topic[] {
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
      items: droppedFrom(paths, project).map((name) => ({ id: `dropped ${name}`, text: name })),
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

function droppedFrom(paths: Variables, { worktree }: Project): string[] {
  const kept = withoutOtherCheckouts(paths, worktree)
  return Object.keys(paths).filter((name) => kept[name] !== paths[name])
}
