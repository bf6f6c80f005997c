import { existsSync, fstatSync, realpathSync } from 'node:fs'
import { Socket } from 'node:net'
import { delimiter, join } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'
import { homePath, privateDir } from '../home/paths.ts'
import { replaceFile } from '../home/replace-file.ts'
import { notePathChange, quote, type Variables } from '../process/shell.ts'
import { digest } from '../worktree/identity.ts'

// Node switches a pipe to non-blocking, queues what it won't take, and drops the queue at `process.exit`, summary and
// all. So the run's own pipe is kept blocking, in two ways that leave every other pipe, and NODE_OPTIONS, alone.

/** Holds the inode of the run's pipe. */
const PIPE = 'HARNESS_OUTPUT_PIPE'

// After a plain stat of a pipe, Node's realpathSync, and so `require`, stops following symlinks. A bigint one is safe.
const PRELOAD = `const index = process.execArgv.indexOf(__filename)
if (index > 0) process.execArgv.splice(index - 1, 2)
for (const [fd, name] of [[1, 'stdout'], [2, 'stderr']]) {
  const stats = require('fs').fstatSync(fd, { bigint: true })
  if (stats.isFIFO() && String(stats.ino) === process.env.${PIPE}) process[name]._handle?.setBlocking?.(true)
}
`

/**
 * Blocking is a setting of the pipe's open end, which every process of the run shares with this one. `restore` turns it
 * back on, whoever turned it off. `close` closes `writer`.
 */
export function holdWriter(writer: number): { restore(): void; close(): void } {
  const socket = new Socket({ fd: writer, readable: false }) as Socket & { _handle?: { setBlocking(on: true): void } }
  const restore = (): void => socket._handle?.setBlocking(true)
  restore()
  return { restore, close: () => void socket.destroy() }
}

/**
 * That comes too late for a program whose very first write overflows the pipe. For those, the `node` on PATH is
 * preceded by a script that starts it with a preload. A Node with restricted permissions is started as it is.
 */
export function withBlockingNode(env: Variables, writer: number): Variables {
  const folders = env.PATH?.split(delimiter) ?? []
  const index = folders.findIndex((folder) => existsSync(join(folder, 'node')))
  const node = join(folders[index] ?? '', 'node')
  // Another `node` may be a version manager's, which would search PATH and find the script again.
  if (index < 0 || unless(MISSING, () => realpathSync.native(node)) !== process.execPath) return env
  const PATH = folders.toSpliced(index, 0, wrapperDir()).join(delimiter)
  return notePathChange(env, { ...env, PATH, [PIPE]: String(fstatSync(writer, { bigint: true }).ino) })
}

/** It lies outside node_modules, which the command may reinstall. */
function wrapperDir(): string {
  const dir = realpathSync.native(privateDir(homePath('cache', `node-${digest(process.execPath + PRELOAD, 8)}`)))
  const [wrapper, preload, node] = [join(dir, 'node'), join(dir, 'blocking.cjs'), quote(process.execPath)]
  if (existsSync(preload)) return dir
  const script = `#!/bin/sh
case " $* $NODE_OPTIONS" in *" --permission"* | *" --experimental-permission"*) exec ${node} "$@" ;; esac
exec ${node} --require ${quote(preload)} "$@"
`
  replaceFile(wrapper, script, { mode: 0o700 })
  replaceFile(preload, PRELOAD)
  return dir
}
