import { statSync, watch, type FSWatcher } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { factsOf } from '../../errors/error.ts'
import { MISSING, unless } from '../../errors/expected.ts'
import { silent } from '../../errors/progress.ts'
import { changeStack } from '../../ownership/stack-lock.ts'
import { surveyInputs } from '../../setup/inputs.ts'
import { Link } from '../link.ts'
import { stackIn } from '../status.ts'
import { meaningOf, type Watched } from './watcher.ts'

// Starts the services that have `watch` anew as their inputs change. It is a client like any other, and so keeps globs
// and file watches out of the supervisor.

/** Milliseconds for an editor or git to finish writing. */
const SETTLING = 100
/** A new file may be no input, so it waits this many times as long as a survey takes. A busy folder then costs little. */
const PATIENCE = 10

const { dir, root, inputs } = JSON.parse(process.argv[2] ?? '') as Watched
let watchers: FSWatcher[] = []
let hasChanged: () => void = () => {}

void watchForever()

async function watchForever(): Promise<never> {
  watchFolders()
  process.stdout.write('Watching\n')
  for (;;) {
    const change = new Promise<void>((resolve) => (hasChanged = resolve))
    watchFolders()
    await changeStack(dir, silent, restartOutdated)
    await change
    await setTimeout(SETTLING)
  }
}

/** Watches every folder in which an input is, or could appear. Each is watched anew, since it may have been replaced. */
function watchFolders(): void {
  const before = process.cpuUsage()
  const surveyed = Object.values(inputs).flatMap((globs) => Object.keys(surveyInputs(root, globs).stamps))
  const paths = new Set(surveyed.map((path) => resolve(root, path)))
  const { user, system } = process.cpuUsage(before)
  const pause = (PATIENCE * (user + system)) / 1000
  const wake = hasChanged
  let later: Promise<void> | undefined
  const earlier = watchers
  watchers = [...new Set([...paths].map(folderOf))].flatMap((folder) => {
    const onEvent = (event: string, name: string | null): void => {
      const meaning = meaningOf(event, name, folder, paths)
      if (meaning === 'change') hasChanged()
      else if (meaning === 'new file') later ??= setTimeout(pause).then(wake)
    }
    return unless(MISSING, () => watch(folder, onEvent)) ?? []
  })
  for (const watcher of earlier) watcher.close()
}

function folderOf(path: string): string {
  return unless(MISSING, () => statSync(path))?.isDirectory() ? path : folderOf(dirname(path))
}

async function restartOutdated(): Promise<void> {
  const { owner, live } = stackIn(dir) ?? {}
  if (!owner || !live) return
  const outdated = Object.entries(inputs)
    .map(([name, globs]) => [name, { inputs: globs, version: surveyInputs(root, globs).digest }] as const)
    .filter(([name, { version }]) => name in live.services && live.code?.[name]?.version !== version)
  if (outdated.length === 0) return
  const names = outdated.map(([name]) => name)
  process.stdout.write(`The inputs of ${names.join(' and ')} have changed\n`)
  // Those that need a job among them are started anew too, and one that failed may work with the new code.
  const request = { kind: 'start', code: Object.fromEntries(outdated) } as const
  await new Link(dir, owner).send(request, silent).catch((error) => process.stdout.write(`${factsOf(error).message}\n`))
}
