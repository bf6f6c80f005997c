import { readFileSync, statSync } from 'node:fs'
import { basename, dirname, resolve } from 'node:path'
import { globSync } from 'tinyglobby'
import { digestOf, keyOf } from '../../worktree/digests.ts'
import type { DigestedStep } from '../steps/recipe.ts'
import { runsCode } from '../steps/step.ts'

// A migration tool keeps its history in the data, by its files' names or numbers. harness notes which files the tool
// was run with, and looks for their names in the rows. So it needn't know the tool.

/** Digests by name. */
export type ToolFiles = Record<string, string>

type Dump = (read: (text: string) => void, limit: number) => unknown

interface ToolReview {
  /** The files to note before the tool runs: the branch's, and the migrations that the data has had beyond them. */
  files: ToolFiles
  /** Those migrations, in words. */
  extra: string[]
  /** In words, the ones that the tool would run again under a new name. */
  repeats: string[]
}

/** A tool's table of migrations is shorter than this. */
const ROWS_SEARCHED = 20_000

const LARGEST_TEXT = 1_000_000

const COMMENT_LINES = /^[ \t]*((--|#|\/\/).*|\/\*[^]*?\*\/)/gm

/** Where a tool without inputs is taken to have its files. */
const LIKELY = '{,*/,*/*/,*/*/*/}{migrate,migration,migrations,Migrations,alembic,drizzle}/**'
const NOT_OURS = '**/{node_modules,vendor,venv,__pycache__}/**'

/** Renumbering also rewrites a file's comments and words such as `0002_items`. A formatter rewrites its punctuation. */
export function toolFilesOf(root: string, migrations: DigestedStep[]): ToolFiles {
  const contentOf = (file: string): string | undefined => {
    if (statSync(file).size > LARGEST_TEXT) return digestOf(file)
    const text = readFileSync(file, 'utf8').replace(COMMENT_LINES, '')
    const words = text.match(/\w+|[^\w\s'",;]/g)?.filter((word) => !/\d{4}/.test(word) || /^\d+$/.test(word))
    return words && keyOf(words)
  }
  const tool = migrations.find(runsCode)
  const files = (tool?.known === false ? globSync(LIKELY, { cwd: root, ignore: NOT_OURS }) : tool?.inputs) ?? []
  const names = files.filter((file) => !migrations.some(({ name }) => name === file))
  return Object.fromEntries(names.map((name) => [name, contentOf(resolve(root, name))]).filter(([, digest]) => digest))
}

/** It reads the data only if one of the files that it `had` has gone or changed. */
export async function reviewToolFiles(root: string, had: ToolFiles, now: ToolFiles, dump: Dump): Promise<ToolReview> {
  const review: ToolReview = { files: { ...now }, extra: [], repeats: [] }
  const lost = Object.keys(had).filter((name) => now[name] !== had[name])
  if (lost.length === 0) return review
  const held = await idsInData(dump, Object.keys({ ...had, ...now }).flatMap(idsOf))
  const isHeld = (name: string, other: string = ''): boolean =>
    idsOf(name).some((id) => held.has(id) && !idsOf(other).includes(id))
  const wordsIn = (name: string): string[] => readFileSync(resolve(root, name), 'utf8').toLowerCase().split(/\W+/)
  for (const name of lost) {
    // A history that lists an earlier migration and not this one never had it, or has rolled it back.
    const isLeftOut = Object.keys(had).some((other) => other < name && numberOf(other) && isHeld(other))
    if (!isHeld(name) && (isLeftOut || !numberOf(name))) continue
    const added = Object.keys(now).filter((other) => !(other in had))
    const renamed =
      added.find((other) => now[other] === had[name]) ??
      added.find((other) => !(name in now) && other.replace(/\d+/g, '') === name.replace(/\d+/g, ''))
    // Whatever its file is called, a migration that keeps its class is the same to a tool that goes by that.
    const className = classNameOf(name)
    if (renamed && held.has(className) && wordsIn(renamed).includes(className)) continue
    if (!renamed) {
      review.files[name] = had[name] ?? ''
      review.extra.push(name in now ? `another version of ${name}` : `migration ${name}`)
    } else if (!isHeld(renamed, name) && (isHeld(name, renamed) || !numberOf(renamed).includes(numberOf(name)))) {
      review.repeats.push(`${name} as ${renamed}`)
    }
  }
  return review
}

/** The words with digits in a file's name or its folder's, which put a migration in its place. */
function numberOf(name: string): string {
  const words = `${basename(dirname(name))}/${basename(name)}`.match(/[a-z]*\d[a-z\d]*/gi) ?? []
  return words.map((word) => ` ${word} `).join('')
}

/** What a tool may call a file. A short number or a plain word could be found in any data. */
function idsOf(name: string): string[] {
  const own = basename(/\/(migration|up|down)\.\w+$/.test(name) ? dirname(name) : name)
  const stamps = own.match(/(?=[a-z]*\d)[a-z\d]{8,}/gi) ?? []
  const ids = [name, own, own.replace(/\.\w+$/, ''), classNameOf(name), ...stamps]
  return ids.filter((id) => /\d{8}|\d.*\D|\D.*\d|\./.test(id))
}

/** A class's name can't start with a digit, so TypeORM calls `1700000000000-add-sku.ts` `AddSku1700000000000`. In lower case. */
function classNameOf(name: string): string {
  const [, stamp = '', label = ''] = /^(\d{8,})(.+)\.\w+$/.exec(basename(name)) ?? []
  return label.replace(/[\W_]/g, '').toLowerCase() + stamp
}

async function idsInData(dump: Dump, ids: string[]): Promise<Set<string>> {
  const [wanted, held] = [new Set(ids), new Set<string>()]
  let unfinished = ''
  const read = (piece: string): void => {
    const values = (unfinished + piece).split(/[\t\n]/)
    unfinished = values.pop()?.slice(-1000) ?? ''
    for (const value of values)
      for (const id of [value, basename(value), value.toLowerCase()]) if (wanted.has(id)) held.add(id)
  }
  await dump(read, ROWS_SEARCHED)
  return held
}
