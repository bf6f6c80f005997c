import { join } from 'node:path'
import { expect, test } from 'vitest'
import { checkoutStamp } from '../../lib/worktree/digests.ts'
import { sandbox } from '../support/sandbox.ts'

test('a checkout shows in a repository whose HEAD and reflog are in a reftable', () => {
  const main = sandbox().repository({ 'git/HEAD': 'ref: refs/heads/.invalid', 'git/reftable/tables.list': 'one.ref' })
  const before = checkoutStamp(join(main.path, 'git'))
  main.write({ 'git/reftable/tables.list': 'one.ref\ntwo.ref' })
  expect(checkoutStamp(join(main.path, 'git'))).not.toBe(before)
})
