import { existsSync, fstatSync, realpathSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'
import { homePath, privateDir } from '../home/paths.ts'
import { replaceFile } from '../home/replace-file.ts'
import { notePathChange, quote, type Variables } from '../process/shell.ts'
import { digest } from '../worktree/identity.ts'

/** Holds the inode of the run's pipe. */
const PIPE = 'HARNESS_OUTPUT_PIPE'
/** Holds JSON: by folder and then by program, the options that a runner must get however it is started. */
export const RUNNER_OPTIONS = 'HARNESS_RUNNER_OPTIONS'

// After a plain stat of a pipe, Node's realpathSync, and so `require`, stops following symlinks. A bigint one is safe.
const PRELOAD = `const index = process.execArgv.indexOf(__filename)
if (index > 0) process.execArgv.splice(index - 1, 2)

for (const [fd, name] of [[1, 'stdout'], [2, 'stderr']]) {
  const stats = require('fs').fstatSync(fd, { bigint: true })
  if (stats.isFIFO() && String(stats.ino) === process.env.${PIPE}) process[name]._handle?.setBlocking?.(true)
}

const program = require('path').parse(process.argv[1] ?? '').name
if (process.env.${RUNNER_OPTIONS} && ['vitest', 'jest'].includes(program)) {
  const options = JSON.parse(process.env.${RUNNER_OPTIONS})[process.cwd()]?.[program] ?? []
  process.argv.push(...options.filter((option) => !process.argv.includes(option)))
}
`

/**
 * Puts a script before the `node` on PATH, which starts it with a preload. That makes writes to the run's own pipe
 * blocking from the very first. Unlike NODE_OPTIONS, a script can leave a Node with restricted permissions alone.
 */
export function withNodeWrapper(env: Variables, writer: number): Variables {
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
  const [wrapper, preload, node] = [join(dir, 'node'), join(dir, 'preload.cjs'), quote(process.execPath)]
  if (existsSync(preload)) return dir
  const script = `#!/bin/sh
case " $* $NODE_OPTIONS" in *" --permission"* | *" --experimental-permission"*) exec ${node} "$@" ;; esac
exec ${node} --require ${quote(preload)} "$@"
`
  replaceFile(wrapper, script, { mode: 0o700 })
  replaceFile(preload, PRELOAD)
  return dir
}
