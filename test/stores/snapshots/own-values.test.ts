import { expect, test } from 'vitest'
import { Search } from '../../../lib/stores/snapshots/own-values.ts'

const OWN = { texts: { '/app': 'path', f00dfeedf00dfeed: 'secret' }, ports: [24_621, 24_622, 3000] }

function found(pieces) {
  const search = new Search(OWN)
  for (const piece of [...pieces, '\n']) search.read(piece)
  return search.found()
}

test.each([
  ['http://fix-shop.localhost:24622/callback', 'address'],
  ['redis://127.0.0.1:3000', 'address'],
  ['{"port":24621}', 'port'],
  ['1\t/app/uploads/a.png', 'path'],
  ['keyf00dfeedf00dfeedX', 'secret'],
  ['a long line of src/app/page.tsx and /apple', undefined],
  ['some numbers that are longer: 124621 246210 0.24621 localhost:30000', undefined],
  ['a price of 3000', undefined],
  ['ids that count: 24619 24620 24621 24622', undefined],
])('in %s it finds %s, wherever the text is cut', (text, meaning) => {
  expect(found([text])).toBe(meaning)
  expect(found(text.split(''))).toBe(meaning)
  for (let cut = 1; cut < text.length; cut++) expect(found([text.slice(0, cut), text.slice(cut)])).toBe(meaning)
})
