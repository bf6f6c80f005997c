import { execa } from 'execa'
import { HarnessError } from '../errors/error.ts'
import { inheritedVariables } from '../env/inherited.ts'

/** Those of `files` that git ignores in the worktree at `root`, whether or not they exist. */
export async function ignoredIn(root: string, files: string[]): Promise<string[]> {
  // simple-git can't write to stdin, and a long list fits nowhere else.
  const { stdout, stderr, exitCode, shortMessage } = await execa('git', ['check-ignore', '-z', '--stdin'], {
    cwd: root,
    env: inheritedVariables(),
    extendEnv: false,
    input: files.map((file) => `./${file}\0`).join(''),
    reject: false,
  })
  // 1 means that none is ignored.
  if (exitCode === 0 || exitCode === 1) return stdout.split('\0').flatMap((file) => file.slice('./'.length) || [])
  throw new HarnessError({ code: 'git', message: `git check-ignore failed in ${root}: ${stderr || shortMessage}` })
}
