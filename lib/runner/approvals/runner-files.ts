import { readdirSync, readFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { parseJson } from '../../config/json.ts'
import { MISSING, unless } from '../../errors/expected.ts'
import { simpleCommands } from '../../process/shell-text.ts'
import { listFiles } from '../files/list.ts'
import { starts } from '../command.ts'

/** The files that decide which tests a runner runs, or that it loads before every test. */
const RUNNER_FILES = [
  String.raw`(?:vite|vitest|jest|playwright|ava|cypress)(?:[.-][\w-]+)*\.(?:config|workspace|projects|setup)\.\w+`,
  String.raw`jest-\w+\.json|\.mocharc\.\w+|mocha\.opts|(?:setupTests|global[.-]?[sS]etup|test-setup)\.[cm]?[jt]sx?`,
  String.raw`bunfig\.toml|node\.config\.json|conftest\.py|\.?pytest\.(?:ini|toml)|sitecustomize\.py|harness_pytest\.py`,
  String.raw`\.rspec(?:-local)?|(?:spec|rails|test)_helper\.(?:rb|exs)|harness\.rb|phpunit(?:\.dist)?\.xml(?:\.dist)?|Pest\.php`,
  String.raw`nextest\.toml|junit-platform\.properties|maven\.config|testng\.xml|xunit\.runner\.json|.+\.runsettings`,
  String.raw`CTestCustom\.cmake|setup_suite\.bash`,
]
const RUNNER_FILE = new RegExp(`^(?:${RUNNER_FILES.join('|')})$`)

/** Files with other uses too. Only the part for the runner is pinned, so that a new dependency needs no approval. */
const PARTS: Record<string, (text: string) => string> = {
  'package.json': (text) => keysOf(text, ['jest', 'mocha', 'ava', 'tap']),
  'deno.json': (text) => keysOf(text, ['test', 'exclude']),
  'pyproject.toml': (text) => sectionsOf(text, 'tool\\.pytest'),
  'setup.cfg': (text) => sectionsOf(text, 'tool:pytest'),
  'tox.ini': (text) => sectionsOf(text, 'pytest'),
  '.npmrc': (text) => text.match(/^\s*(?:node-options|script-shell)\s*=.*/gm)?.join('\n') ?? '',
}
const SHELL_SCRIPT = /^#!.*sh\b/

/**
 * The text of each file that can switch a pinned test off, by path: the runners' config and hook files, and the shell
 * scripts and Makefile that the commands run.
 */
export async function runnerFiles(root: string, tests: string[], commands: string[]): Promise<Map<string, string>> {
  // A runner reads these even if git ignores them, so the tests' own folders are searched too.
  const folders = new Set(['.', ...tests.map((file) => dirname(file))])
  for (const folder of folders) folders.add(dirname(folder))
  const nearby = [...folders].flatMap((folder) =>
    (unless(MISSING, () => readdirSync(join(root, folder))) ?? []).map((name) => join(folder, name)),
  )
  const read = (file: string): string | undefined =>
    unless([...MISSING, 'EISDIR'], () => new TextDecoder().decode(readFileSync(join(root, file))))
  const texts = new Map<string, string>()
  for (const file of new Set([...(await listFiles(root)), ...nearby])) {
    const name = basename(file)
    const part = Object.hasOwn(PARTS, name) ? PARTS[name] : undefined
    const text = part ? part(read(file) ?? '') || undefined : RUNNER_FILE.test(name) ? read(file) : undefined
    if (text !== undefined) texts.set(file, text)
  }
  for (const simple of commands.flatMap(simpleCommands)) {
    const program = simple.words.find((word) => !/^(\w+=|(ba|z)?sh$)/.test(word)) ?? ''
    const file = starts(simple.text, 'g?make') ? 'Makefile' : join(program)
    const text = /^\/|^\.\.|node_modules\//.test(file) ? undefined : read(file)
    if (text && (file === 'Makefile' || file.endsWith('.sh') || SHELL_SCRIPT.test(text))) texts.set(file, text)
  }
  return texts
}

/** A file that doesn't parse, as a test's fixture may not, holds no settings. */
function keysOf(json: string, keys: string[]): string {
  if (!keys.some((key) => json.includes(`"${key}"`))) return ''
  const all = unless(['config'], () => parseJson<Record<string, unknown>>(json, 'package.json', '')) ?? {}
  return keys.flatMap((key) => (all[key] === undefined ? [] : `${key}: ${JSON.stringify(all[key])}`)).join('\n')
}

function sectionsOf(text: string, name: string): string {
  const sections = text.split(/^(?=[ \t]*\[[\w.:" -]+\]\s*(?:#.*)?$)/m)
  const isOwn = (section: string): boolean =>
    new RegExp(`^\\s*\\[\\s*${name}\\b|^\\s*(?:tool\\.)?pytest\\.\\w+`, 'm').test(section)
  return sections.flatMap((section) => (isOwn(section) ? section.trim() : [])).join('\n')
}
