import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { compareHistory, contentOf } from '../../../lib/stores/kept/history.ts'
import { store as mysql } from '../../../lib/stores/mysql/store.ts'
import { playground } from '../../support/playground.ts'

/** `1.sql=A` has the text A. Its layout is not part of its content, so `a` is the same migration laid out otherwise. */
const entries = (list) =>
  list
    .split(' ')
    .filter(Boolean)
    .map((word) => word.split('='))
    .map(([name, digest]) => ({ name, digest, content: digest.toUpperCase() }))
const steps = (list) => entries(list).map((entry) => ({ ...entry, kind: 'sql', known: true }))

function compare(had, branch) {
  const { pending, extra } = compareHistory(steps(branch), entries(had), ({ content }) => content)
  return [pending.map(({ name }) => name).join(' '), ...extra]
}

test.each([
  ['a new file runs', '1.sql=A', '1.sql=A 2.sql=B', ['2.sql']],
  ['a renamed one does not', '1.sql=A 2.sql=B', '1.sql=A 3.sql=B', ['']],
  ['nor does one that was laid out anew too', '1.sql=A 2.sql=B', '1.sql=a 3.sql=b', ['']],
  ['a new file that takes the name of a renamed one runs', '1.sql=A 2.sql=B', '1.sql=A 2.sql=C 3.sql=B', ['2.sql']],
  ['two that swap names are both known', '1.sql=A 2.sql=B', '1.sql=B 2.sql=A', ['']],
  ['a second file with the same text runs', '2.sql=A', '1.sql=A 2.sql=A', ['1.sql']],
  ['an edited one is named, and does not run', '1.sql=A', '1.sql=B', ['', 'another version of 1.sql']],
  ['one that the branch lacks is named', '1.sql=A 2.sql=B', '1.sql=A', ['', 'migration 2.sql']],
])('%s', (_, had, branch, expected) => {
  expect(compare(had, branch)).toEqual(expected)
})

test('however the files are renamed, exactly the new texts run', () => {
  const texts = fc.array(fc.constantFrom('A', 'B', 'C', 'D'), { maxLength: 8 })
  const property = fc.property(
    texts,
    fc.uniqueArray(fc.constantFrom('X', 'Y', 'Z')),
    fc.infiniteStream(fc.nat()),
    (old, added, ranks) => {
      const numbered = (list) => list.map((text, index) => `${index}.sql=${text}`).join(' ')
      const shuffled = [...old, ...added]
        .map((text) => [ranks.next().value, text])
        .sort(([a], [b]) => a - b)
        .map(([, text]) => text)
      const { pending, extra } = compareHistory(
        steps(numbered(shuffled)),
        entries(numbered(old)),
        ({ content }) => content,
      )
      expect([pending.map(({ digest }) => digest).sort(), extra]).toEqual([added.toSorted(), []])
    },
  )
  fc.assert(property, { seed: 1 })
})

test('a program runs when it, its inputs or its imports have changed, or always if it has no inputs', () => {
  const step = { kind: 'command', name: 'psql -f a.sql', digest: 'a', imports: 'b', known: true }
  const had = [{ name: step.name, digest: 'a', content: 'b' }]
  const runs = (changes) => compareHistory([{ ...step, ...changes }], had, () => undefined).pending.length
  expect([{}, { digest: 'c' }, { imports: 'c' }, { known: false }, { name: 'other' }].map(runs)).toEqual([
    0, 1, 1, 1, 1,
  ])
  expect(compareHistory([], had, () => undefined).extra).toEqual([])
})

test.each([
  ['UPDATE t SET n = n\n# 1', 'UPDATE t SET n = n\n# 2', { standard: false, mysql: true }],
  ["SELECT '\n# One\n'", "SELECT '\n# Two\n'", { standard: false, mysql: false }],
  ['/*! DO 1 */', '/*! DO 2 */', { standard: true, mysql: false }],
  ['-- 1.sql\nSELECT 1', '/* 2.sql */\r\n  SELECT 1\r\n', { standard: true, mysql: true }],
])('%j is the same migration as %j: %o', (a, b, expected) => {
  const box = playground()
  onTestFinished(box.close)
  const project = { worktree: { root: box.at(box.dir).write({ a, b }).path } }
  const isSame = (store) =>
    new Set(['a', 'b'].map((name) => contentOf({ project, store }, { kind: 'sql', name }))).size === 1
  expect({ standard: isSame({}), mysql: isSame(mysql) }).toEqual(expected)
})
