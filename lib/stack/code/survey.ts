import { join, resolve } from 'node:path'
import { unless, UNWRITABLE } from '../../errors/expected.ts'
import { privateDir } from '../../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../../home/records.ts'
import { worktreeDir } from '../../ownership/folders.ts'
import type { DoneStep } from '../../setup/record.ts'
import { keyOf, stampOf } from '../../worktree/digests.ts'
import type { Worktree } from '../../worktree/worktree.ts'

type Survey = Pick<DoneStep, 'digest' | 'stamps'>

/** The digest of some inputs. The last survey is kept, so that no file is read again until one has changed. */
export async function digestOfInputs(worktree: Worktree, inputs: string[]): Promise<string> {
  const [dir, name] = [worktreeDir(worktree), `${keyOf(inputs)}.json`]
  const last = unless(UNREADABLE, () => readRecord<Survey>(join(dir, 'inputs', name), ['digest', 'stamps']))
  const isSame = ([path, stamp]: [string, string]): boolean => stampOf(resolve(worktree.root, path)) === stamp
  if (last && Object.entries(last.stamps).every(isSame)) return last.digest
  const survey = (await import('../../setup/inputs.ts')).surveyInputs(worktree.root, inputs)
  unless(UNWRITABLE, () => writeRecord(join(privateDir(dir, 'inputs'), name), survey))
  return survey.digest
}
