import { AsyncLocalStorage } from 'node:async_hooks'
import type { ChildProcess } from 'node:child_process'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { join } from 'node:path'
import { newNonce } from '../home/nonce.ts'
import { privateDir } from '../home/paths.ts'
import { ownFolder } from '../ownership/outside-folder.ts'
import type { Scope } from '../ownership/scope.ts'
import type { Variables } from '../process/shell.ts'
import os from 'node:os'

/** A socket's path holds about 100 bytes, and Chromium puts one 75 bytes below this folder. */
const MAX_TMP_LENGTH = 20

const systemTmpdir = os.tmpdir
const launches = new AsyncLocalStorage<{ folder?: string }>()

/**
 * Makes the browser that `launch` starts the scope's own, so that its processes, profile and temporary files end
 * with the owner. `launch` must add the variables that it is given to the browser's.
 */
export async function launchOwned<T>(scope: Scope, launch: (variables: Variables) => Promise<T>): Promise<T> {
  const name = `browser-${newNonce()}`
  const base = systemTmpdir().length <= MAX_TMP_LENGTH ? systemTmpdir() : '/tmp'
  const folder = join(base, `harness-${scope.owner.nonce}`)
  ownFolder(scope, folder)
  const current: { folder?: string } = { folder: privateDir(folder) }

  // Playwright has no option for where the profile goes. Setting TMPDIR would reach a stack that starts meanwhile.
  os.tmpdir = () => launches.getStore()?.folder ?? systemTmpdir()
  // Nor does it tell the pid, and Chromium overwrites its environment, mark included, with its process title.
  const adopt = (message: unknown): void => {
    const child = (message as { process: ChildProcess }).process
    if (launches.getStore() !== current) return
    child.once('spawn', () => child.spawnargs.some((arg) => arg.includes(folder)) && scope.adopt(name, child))
  }
  subscribe('child_process', adopt)
  try {
    return await launches.run(current, launch, { ...scope.markFor(name), TMPDIR: folder })
  } finally {
    unsubscribe('child_process', adopt)
    delete current.folder
  }
}
