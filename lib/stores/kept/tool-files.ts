import { readFileSync, statSync } from 'node:fs'
import { basename, dirname, extname, resolve } from 'node:path'
import { globSync } from 'tinyglobby'
import { digestOf, keyOf } from '../../worktree/digests.ts'
import type { DigestedStep } from '../steps/recipe.ts'
import { runsCode } from '../steps/step.ts'

// A migration tool keeps its history in the data, by its files' names or numbers, or by labels inside them. harness
// notes which files the tool was run with, and looks for their names and labels in the rows. So it needn't know the tool.

/** By name: a digest of the file, one of the file without its labels, and the labels, with spaces between them. */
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

/** A class that ends in a timestamp, or the value of a key such as `id`. A short number could be found in any data. */
const LABEL =
  /(?<=\bclass +)\w+\d{8}\b|(?<=\b(?:id|revision|when)["']?(?:: *\w+)? *[:=] *["'`]?)(?!\d{1,7}\b(?![.-]))\w[\w.-]*|(?<=\bname["']?(?:: *\w+)? *[:=] *["'`])[\w.-]*\d[\w.-]*/g

const CLASS = /^[A-Z]\w*\d{8}$/

/** A class that has this property goes by it. */
const CLASS_LABEL = /\bname(?:: *\w+)? *= *["'`](\w+\d{8})["'`]/g

/** Renumbering also rewrites a file's comments and words such as `0002_items`. A formatter rewrites its punctuation. */
export function toolFilesOf(root: string, migrations: DigestedStep[]): ToolFiles {
  const contentOf = (file: string): string | undefined => {
    if (statSync(file).size > LARGEST_TEXT) return digestOf(file)
    const text = readFileSync(file, 'utf8').replace(COMMENT_LINES, '')
    const digest = wordsDigest(text)
    const stated = Array.from(text.matchAll(CLASS_LABEL), ([, label]) => label)
    const labels = new Set(stated.length > 0 ? stated : text.match(LABEL))
    return digest && labels.size > 0 ? [digest, wordsDigest(text.replace(LABEL, '')), ...labels].join(' ') : digest
  }
  const tool = migrations.find(runsCode)
  const files = (tool?.known === false ? globSync(LIKELY, { cwd: root, ignore: NOT_OURS }) : tool?.inputs) ?? []
  const names = files.filter((file) => !migrations.some(({ name }) => name === file))
  return Object.fromEntries(names.map((name) => [name, contentOf(resolve(root, name))]).filter(([, digest]) => digest))
}

function wordsDigest(text: string): string | undefined {
  const words = text.match(/\w+|[^\w\s'",;]/g)?.filter((word) => !/\d{4}/.test(word) || /^\d+$/.test(word))
  return words && keyOf(words)
}

function partsOf(note: string = ''): { digest?: string; shape?: string; labels: string[] } {
  const [digest, shape = digest, ...labels] = note.split(' ')
  return { digest, shape, labels }
}

/** It reads the data only if one of the files that it `had` has gone or changed. */
export async function reviewToolFiles(had: ToolFiles, now: ToolFiles, dump: Dump): Promise<ToolReview> {
  const review: ToolReview = { files: { ...now }, extra: [], repeats: [] }
  const lost = Object.keys(had).filter((name) => now[name] !== had[name])
  if (lost.length === 0) return review
  const labels = lost.concat(Object.keys(now)).flatMap((name) => [had, now].flatMap((all) => partsOf(all[name]).labels))
  const held = await idsInData(dump, [...Object.keys({ ...had, ...now }).flatMap(idsOf), ...labels])
  const isHeld = (name: string, other: string = ''): boolean =>
    idsOf(name).some((id) => held.has(id) && !idsOf(other).includes(id))
  const added = Object.keys(now).filter((name) => !(name in had))
  for (const name of lost) {
    const before = partsOf(had[name])
    const renamed =
      added.find((other) => partsOf(now[other]).shape === before.shape) ??
      added.find((other) => !(name in now) && other.replace(/\d+/g, '') === name.replace(/\d+/g, ''))
    const after = partsOf(now[renamed ?? name])
    // A tool that has noted the file's own name goes by that. A file that lists many migrations may have gained another.
    const goesByLabel = ![basename(name), basename(name, extname(name))].some((id) => held.has(id))
    const dropped = before.labels.find((label) => held.has(label) && !after.labels.includes(label))
    const isSame = goesByLabel && (before.shape === after.shape || isHeld(name) || CLASS.test(dropped ?? ''))
    const gained = after.labels.filter((label) => !before.labels.includes(label))
    const unknown = gained.find((label) => !held.has(label))
    if (isSame && dropped && unknown) {
      review.repeats.push(renamed ? `${name} as ${renamed}` : `${dropped} as ${unknown} in ${name}`)
      continue
    }
    const isKnownByLabel = goesByLabel && gained.length > 0 && !unknown && before.shape === after.shape
    if (isKnownByLabel || (!renamed && before.digest === after.digest)) continue
    // A history that lists an earlier migration and not this one never had it, or has rolled it back.
    const isLeftOut = Object.keys(had).some((other) => other < name && numberOf(other) && isHeld(other))
    if (!isHeld(name) && (isLeftOut || !numberOf(name))) continue
    // Whatever its file is called, a migration that keeps its class is the same to a tool that goes by that.
    const keepsClass = after.labels.some((label) => held.has(label) && CLASS.test(label))
    if (!renamed) {
      review.files[name] = had[name] ?? ''
      review.extra.push(name in now ? `another version of ${name}` : `migration ${name}`)
    } else if (!(goesByLabel && keepsClass) && !isHeld(renamed, name)) {
      if (isHeld(name, renamed) || !numberOf(renamed).includes(numberOf(name)))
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
  const ids = [name, own, own.replace(/\.\w+$/, ''), ...stamps]
  return ids.filter((id) => /\d{8}|\d.*\D|\D.*\d|\./.test(id))
}

async function idsInData(dump: Dump, ids: string[]): Promise<Set<string>> {
  const [wanted, held] = [new Set(ids), new Set<string>()]
  let unfinished = ''
  const read = (piece: string): void => {
    const values = (unfinished + piece).split(/[\t\n]/)
    unfinished = values.pop()?.slice(-1000) ?? ''
    for (const value of values) for (const id of [value, basename(value)]) if (wanted.has(id)) held.add(id)
  }
  await dump(read, ROWS_SEARCHED)
  return held
}
