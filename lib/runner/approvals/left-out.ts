import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { MISSING, unless } from '../../errors/expected.ts'
import { readRecord, UNREADABLE, writeRecord } from '../../home/records.ts'
import { listFiles } from '../files/list.ts'
import type { Counts } from '../verdict.ts'
import type { Pins } from './pins.ts'

/** How many tests each suite's whole runs have run in one worktree, by the suite's place in the config. */
interface Sizes {
  suites: Record<string, Size>
}

interface Size {
  usual: number
  latest: number
  /** How many the usual run skipped. */
  skipped?: number
}

const TEST_FILE = /(?:(?:^|\/)(?:tests?|specs?|e2e|__tests__)\/.*|[._](?:test|spec))\.(?:[cm]?[jt]sx?|rb|php)$/
const FOCUS =
  /^[ \t]*(?:(?:Deno\.)?(?:it|test|describe|context|suite|specify)(?:\.\w+)*\.only\s*[.(]|(?:RSpec\.)?f(?:it|describe|context)[ (]+['"`A-Z]|(?:RSpec\.)?(?:it|describe|context)\b.*(?:, :focus|focus: true)\b|\}\)->only\(\))/m
/** The start of a test that isn't skipped, in the languages of the known runners. */
const TEST =
  /(?:^|[;{])[ \t]*(?:(?:Deno\.)?(?:it|test|specify)[ (]\s*['"`]|(?:async )?def test|func Test(?!Main)|#\[(?:tokio::)?test\]|@[Tt]est\b|\[(?:Fact|Test|TestMethod)\]|public function test)/gm
const SKIPPED_TEST = /\b(?:(?:it|test)\.(?:skip|todo)|xit|xtest)[ (]\s*['"`]/g

/** The unapproved test files that focus a test, in words. */
export async function focusedTests(root: string, pins: Pins): Promise<string[]> {
  const files = (await listFiles(root)).filter((file) => TEST_FILE.test(file) && !pins.files[file])
  return files.flatMap((file) => {
    const text = textOf(root, file)
    const at = text.search(FOCUS)
    const line = text.slice(0, at).split('\n').length
    return at < 0 ? [] : `${file}:${line} focuses a test, which leaves approved ones out`
  })
}

/**
 * Notes the size of a suite's whole run in `dir`, and tells if it left pinned tests out. Unpinned tests are free to go,
 * so it has only when it ran fewer tests than the suite used to, and fewer than the pinned files hold.
 */
export function shortfall(dir: string, root: string, key: string, counts: Counts, pins?: Pins): string[] {
  if (counts.passed === null) return []
  const latest = counts.passed + (counts.failed ?? 0) + counts.flaky
  const { suites } = readSizes(dir)
  const usual = suites[key]?.usual ?? 0
  const pinned = latest < usual ? Object.keys(pins?.files ?? {}) : []
  const held = (pattern: RegExp): number => pinned.flatMap((file) => textOf(root, file).match(pattern) ?? []).length
  const [tests, skipped, usuallySkipped] = [held(TEST), counts.skipped ?? 0, suites[key]?.skipped ?? 0]
  const expected = Math.min(usual, tests)
  // Pinned tests may always have skipped themselves, as for want of an optional library.
  const skipsAsUsual = skipped <= usuallySkipped && latest + skipped >= tests + held(SKIPPED_TEST)
  const isShort = latest < expected && !skipsAsUsual
  // A red run may have stopped early.
  const isRed = Boolean(counts.failed || counts.errors)
  const size = (isShort || isRed) && latest < usual ? { usual, skipped: usuallySkipped } : { usual: latest, skipped }
  writeSizes(dir, { ...suites, [key]: { ...size, latest } })
  return isShort && !isRed ? [`approved tests were left out: ${latest} ran, where at least ${expected} used to`] : []
}

/** The suites whose latest whole run was smaller than usual, in words, and the way to make those sizes the usual ones. */
export function smallerRuns(dir: string): { changes: string[]; accept(): void } {
  const entries = Object.entries(readSizes(dir).suites)
  const smaller = entries.filter(([, { usual, latest }]) => latest < usual)
  return {
    changes: smaller.map(([key, { usual, latest }]) => `accept that ${key} runs fewer tests: ${latest}, not ${usual}`),
    accept: () =>
      writeSizes(dir, Object.fromEntries(entries.map(([key, { latest }]) => [key, { usual: latest, latest }]))),
  }
}

function readSizes(dir: string): Sizes {
  return unless(UNREADABLE, () => readRecord<Sizes>(join(dir, 'test-sizes.json'), ['suites'])) ?? { suites: {} }
}

function writeSizes(dir: string, suites: Sizes['suites']): void {
  unless(MISSING, () => writeRecord(join(dir, 'test-sizes.json'), { suites }))
}

function textOf(root: string, file: string): string {
  return unless([...MISSING, 'EISDIR'], () => readFileSync(join(root, file), 'utf8')) ?? ''
}
