import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, existsSync, openSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { inheritedVariables } from '../../env/inherited.ts'
import { expecting, unless, UNWRITABLE } from '../../errors/expected.ts'
import { newNonce } from '../../home/nonce.ts'
import { homePath, isHomeWritable } from '../../home/paths.ts'

/**
 * What git prints, or nothing if it fails or is given up. It is made for an agent's sandbox, where Node's own pipes can
 * lose a child's output, and .git can't be written: the output goes to a file, and git takes no lock.
 */
export async function askGit(dir: string, args: string[], signal?: AbortSignal): Promise<string | undefined> {
  // A sandbox's TMPDIR may be missing or read-only.
  const path = join(isHomeWritable() && existsSync(tmpdir()) ? tmpdir() : homePath(), `harness-git-${newNonce()}`)
  const writer = unless(UNWRITABLE, () => openSync(path, 'wx', 0o600))
  if (writer === undefined) return undefined
  const reader = openSync(path, 'r')
  rmSync(path)
  try {
    const env = { ...inheritedVariables(), GIT_OPTIONAL_LOCKS: '0' }
    const git = spawn('git', args, { cwd: dir, env, stdio: ['ignore', writer, 'ignore'] })
    signal?.addEventListener('abort', () => git.kill('SIGKILL'))
    const [code] = (await once(git, 'exit').catch(expecting(['ENOENT', 'EACCES']))) ?? []
    return code === 0 ? readFileSync(reader, 'utf8') : undefined
  } finally {
    closeSync(writer)
    closeSync(reader)
  }
}

/** The entries of output that git gave with `-z`. */
export function entriesIn(output: string): string[] {
  return output.split('\0').slice(0, -1)
}
