import { HarnessError } from '../../errors/error.ts'
import { fileAt, objectId } from '../../worktree/git.ts'
import { parsePins, PINS_FILE, type Pins } from './pins.ts'

/** The pins that a commit holds, which the branch under test can't rewrite. */
export async function pinsAt(root: string, ref: string): Promise<Pins | undefined> {
  const commit = await objectId(root, `${ref}^{commit}`)
  if (!commit) {
    throw new HarnessError({
      code: 'usage',
      message: `There is no commit ${ref}`,
      hint: 'A shallow clone may lack it. To get it, run git fetch origin BRANCH, and pass --base FETCH_HEAD',
    })
  }
  const text = await fileAt(root, commit, PINS_FILE)
  return text === undefined ? undefined : parsePins(text.trim(), `${PINS_FILE} in ${ref}`)
}
