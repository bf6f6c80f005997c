import { readFileSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { digestOf, keyOf } from '../../worktree/digests.ts'
import type { Address, Store } from '../store.ts'

// A migration tool keeps its history in the data, by its files' names or numbers. harness notes which files the tool
// was run with, and looks for their names in the rows. So it needn't know the tool.

/** Digests by name. */
export type ToolFiles = Record<string, string>

export interface ToolReview {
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

/** Renumbering also rewrites a file's comments and words such as `0002_items`. A formatter rewrites its punctuation. */
export function toolFilesOf(root: string, names: string[]): ToolFiles {
  const contentOf = (file: string): string | undefined => {
    if (statSync(file).size > LARGEST_TEXT) return digestOf(file)
    const words = readFileSync(file, 'utf8')
      .replace(COMMENT_LINES, '')
      .match(/\w+|[^\w\s'",;]/g)
    return words ? keyOf(words.filter((word) => !/\d{4}/.test(word) || /^\d+$/.test(word))) : undefined
  }
  return Object.fromEntries(names.map((name) => [name, contentOf(resolve(root, name))]).filter(([, digest]) => digest))
}

/** It reads the data only if one of the files that it `had` has gone or changed. */
export async function reviewToolFiles(
  store: Store,
  address: Address,
  had: ToolFiles,
  now: ToolFiles,
): Promise<ToolReview> {
  const review: ToolReview = { files: { ...now }, extra: [], repeats: [] }
  const lost = Object.keys(had).filter((name) => now[name] !== had[name])
  if (lost.length === 0) return review
  const held = await idsInData(store, address, Object.keys({ ...had, ...now }).flatMap(idsOf))
  const isHeld = (name: string, other: string = ''): boolean =>
    idsOf(name).some((id) => held.has(id) && !idsOf(other).includes(id))
  for (const name of lost) {
    // A history that lists an earlier migration and not this one never had it, or has rolled it back.
    const isLeftOut = Object.keys(had).some((other) => other < name && numberOf(other) && isHeld(other))
    if (!isHeld(name) && (isLeftOut || !numberOf(name))) continue
    const added = Object.keys(now).filter((other) => !(other in had))
    const renamed =
      added.find((other) => now[other] === had[name]) ??
      added.find((other) => !(name in now) && other.replace(/\d+/g, '') === name.replace(/\d+/g, ''))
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
  const words =
    name
      .split('/')
      .slice(-2)
      .join('/')
      .match(/[a-z]*\d[a-z\d]*/gi) ?? []
  return words.map((word) => ` ${word} `).join('')
}

/** What a tool may call a file. A short number or a plain word could be found in any data. */
function idsOf(name: string): string[] {
  const [file = '', folder = ''] = name.split('/').toReversed()
  const own = /^(migration|up|down)\.\w+$/.test(file) ? folder : file
  const stamps = own.match(/(?=[a-z]*\d)[a-z\d]{8,}/gi) ?? []
  return [name, own, own.replace(/\.\w+$/, ''), ...stamps].filter((id) => /\d{8}|\d.*\D|\D.*\d|\./.test(id))
}

async function idsInData(store: Store, address: Address, ids: string[]): Promise<Set<string>> {
  const [wanted, held] = [new Set(ids), new Set<string>()]
  let unfinished = ''
  const read = (piece: string): void => {
    const values = (unfinished + piece).split(/[\t\n]/)
    unfinished = values.pop()?.slice(-1000) ?? ''
    for (const value of values) if (wanted.has(value)) held.add(value)
  }
  await store.dump?.(address, read, ROWS_SEARCHED)
  return held
}
