import { readdirSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'
import type { Variables } from '../process/shell.ts'
import { assignmentsIn } from './env-text.ts'
import type { Project } from './project.ts'
import { readText } from './text.ts'

/** Where apps usually live, besides the root and the services' folders. */
export const APP_FOLDERS: readonly string[] = ['frontend', 'backend', 'client', 'server', 'web', 'api', 'e2e', 'prisma']

/** The files that apps load by themselves. */
const LOADED = /^\.env(?!.*(?:example|sample|template|dist))(?:\..+)?$/
/** A `.env` may be a Python environment's folder. */
const NOT_READABLE = [...MISSING, 'EISDIR', 'EACCES', 'ELOOP']

type Sources = Pick<Project, 'worktree' | 'envFiles' | 'services'>

/** What a project takes from its env files, as they are now. */
export async function loadEnvFiles(
  project: Sources,
): Promise<Pick<Project, 'fileVariables' | 'fileTemplates' | 'namesInFiles'>> {
  const { variables, templates } = await parseFiles(project.worktree.root, project.envFiles)
  const namesInFiles = [...new Set([...Object.keys(variables), ...namesInAppFiles(project)])]
  return { fileVariables: variables, fileTemplates: templates, namesInFiles }
}

/** The variables of dotenv files, not yet expanded. Later files win, and a missing one is skipped, as is a folder. */
export async function readEnvFiles(root: string, files: string[]): Promise<Variables> {
  return (await parseFiles(root, files)).variables
}

/** The text of a file that another program reads. Empty if it can't be read, which is for that program to report. */
export function textIfReadable(path: string): string {
  return unless(NOT_READABLE, () => readFileSync(path, 'utf8')) ?? ''
}

async function parseFiles(root: string, files: string[]): Promise<{ variables: Variables; templates: string[] }> {
  const variables: Variables = {}
  const expands = new Map<string, boolean>()
  for (const text of files.flatMap(
    (file) => unless([...MISSING, 'EISDIR'], () => readText(resolve(root, file))) ?? [],
  )) {
    const { parse } = await import('dotenv')
    const written = new Map(text.includes('${') ? assignmentsIn(text).map(({ name, value }) => [name, value]) : [])
    for (const [name, value] of Object.entries(parse(text))) {
      const isTemplate = value.includes('${') && !written.get(name)?.startsWith("'")
      const earlier = variables[name]
      // `FLAGS=${FLAGS} -v` extends an earlier file's value.
      variables[name] = isTemplate && earlier ? value.replaceAll(`\${${name}}`, () => earlier) : value
      expands.set(name, isTemplate)
    }
  }
  return { variables, templates: [...expands.keys()].filter((name) => expands.get(name)) }
}

function namesInAppFiles({ worktree: { root }, services, envFiles }: Sources): string[] {
  const list = (folder: string): string[] => unless(NOT_READABLE, () => readdirSync(resolve(root, folder))) ?? []
  const top = list('.')
  const folders = new Set([
    ...services.flatMap(({ cwd }) => (cwd === '.' ? [] : cwd)),
    ...APP_FOLDERS.filter((folder) => top.includes(folder)),
    ...(top.includes('apps') ? list('apps').map((app) => join('apps', app)) : []),
  ])
  const below = [...folders].flatMap((folder) =>
    list(folder).flatMap((name) => (LOADED.test(name) ? join(folder, name) : [])),
  )
  return [...top.filter((name) => LOADED.test(name)), ...below]
    .filter((file) => !envFiles.includes(file))
    .flatMap((file) => assignmentsIn(textIfReadable(resolve(root, file))))
    .map(({ name }) => name)
}
