import fc from 'fast-check'
import { expect, test } from 'vitest'
import { decide } from '../../lib/ownership/sweep/decide.ts'

const stopped = { lasting: true, worktree: 'present', inReach: false, hasData: true, unreleased: false }
const kept = { pid: 7, liveness: 'alive', kept: true, overdue: false }

test.each([
  ['a stopped stack', {}, {}, undefined],
  ['a kept stack', { owner: kept }, {}, undefined],
  ['a kept stack, with --all', { owner: kept, inReach: true }, {}, 'stopped end-owner'],
  ['a kept stack in use, with --all', { owner: kept, inReach: true, user: 'exec' }, {}, 'left undefined'],
  ['an attached stack, with --all', { owner: { ...kept, kept: false }, inReach: true }, {}, 'left undefined'],
  ['a kept temporary stack, with --all', { owner: kept, inReach: true, lasting: false }, {}, 'removed end-owner'],
  ['a dead owner', { owner: { ...kept, liveness: 'dead' } }, {}, 'cleaned end-owner'],
  ['an overdue run', { owner: { ...kept, kept: false, overdue: true }, lasting: false }, {}, 'cleaned end-owner'],
  ['a removed worktree', { worktree: 'removed' }, {}, 'removed purge'],
  ['a missing repository', { worktree: 'missing' }, {}, 'left undefined'],
  ['a missing repository, with --missing', { worktree: 'missing' }, { purge: true, missing: true }, 'removed purge'],
  [
    'a deleted folder that git lists, with --missing',
    { worktree: 'deleted' },
    { purge: true, missing: true },
    'left undefined',
  ],
  ['an empty folder', { worktree: 'unrecorded', hasData: false }, {}, 'removed remove-unused'],
  ['an unfinished cleanup', { unreleased: true }, {}, 'cleaned release'],
])('%s', (_, folder, options, expected) => {
  const decision = decide({ ...stopped, ...folder }, options)
  expect(decision && `${decision.action} ${decision.step}`).toBe(expected)
})

const folders = fc.record({
  lasting: fc.boolean(),
  owner: fc.option(
    fc.record({
      pid: fc.constant(7),
      liveness: fc.constantFrom('alive', 'dead', 'unknown'),
      kept: fc.boolean(),
      overdue: fc.boolean(),
      elsewhere: fc.constantFrom(undefined, 'outside'),
    }),
    { nil: undefined },
  ),
  worktree: fc.constantFrom('present', 'removed', 'deleted', 'missing', 'unrecorded'),
  inReach: fc.boolean(),
  hasData: fc.boolean(),
  user: fc.constantFrom(undefined, 'exec'),
  unreleased: fc.boolean(),
})

test('nothing unknown or out of reach is touched, and data goes only with its worktree or when told to', () => {
  const property = fc.property(
    folders,
    fc.record({ purge: fc.boolean(), missing: fc.boolean() }),
    (folder, options) => {
      const { owner, worktree, lasting, hasData, inReach } = folder
      const step = decide(folder, options)?.step
      if (owner?.liveness === 'unknown' || (owner?.liveness === 'alive' && owner.elsewhere))
        expect(step).toBeUndefined()
      if (step !== 'purge' || !lasting || !hasData || worktree === 'removed') return
      expect(options.purge && (inReach || (options.missing && worktree === 'missing'))).toBe(true)
    },
  )
  fc.assert(property, { seed: 11, numRuns: 3000 })
})
