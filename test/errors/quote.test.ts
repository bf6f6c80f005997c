import fc from 'fast-check'
import { expect, test } from 'vitest'
import { quoteErrors, quoteFailure } from '../../lib/errors/quote.ts'
import { Transcript } from '../../lib/errors/transcript.ts'
import { sandbox } from '../support/sandbox.ts'
import { project } from '../support/services.ts'

const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('')
const CRASH = 'TypeError: cart is undefined\n    at total (lib/cart.js:9:3)\n    at run (node:internal/main:1:1)\n'

test('output that fits is whole, without colour and blank lines', () => {
  expect(quoteFailure(`\x1b[31mone\x1b[0m\r\n\r\n${CRASH}last`)).toEqual(['one', ...CRASH.trim().split('\n'), 'last'])
})

test('any output is quoted in order, within its room, and with every line shown or counted', () => {
  const kinds = fc.constantFrom('GET /items', 'Error: lost', '    at cart.js', '✓ adds', 'é'.repeat(90), 'not ok ')
  const blocks = fc.array(fc.tuple(kinds, fc.integer({ min: 1, max: 900 })), { minLength: 1, maxLength: 25 })
  const property = fc.property(blocks, fc.integer({ min: 500, max: 7000 }), (runs, bytes) => {
    const all = runs.flatMap(([kind, count]) => Array(count).fill(kind)).map((kind, index) => `${kind} ${index}`)
    const transcript = new Transcript()
    for (let at = 0; at < all.length; at += 100) transcript.add(`${all.slice(at, at + 100).join('\n')}\n`)
    const quote = quoteFailure(transcript, { bytes })
    let next = 0
    for (const line of quote) {
      const cut = /^… (\d+) lines? cut$/.exec(line)
      if (cut) next += Number(cut[1])
      else expect(line).toBe(all[next++])
    }
    expect(next).toBe(all.length)
    expect(quote.at(-1)).toBe(all.at(-1))
    expect(Buffer.byteLength(quote.map((line) => `  │ ${line}\n`).join(''))).toBeLessThanOrEqual(bytes)
  })
  fc.assert(property, { seed: 3, numRuns: 40 })
})

test("all of an unknown runner's failures are found among its noise", () => {
  const noise = lines(300, (index) => `12:00:${index} [info] request ${index} done`)
  const failure = (index) => `${noise}  ${index}) check ${index} (Cart)\n     wanted 1\n     saw ${index}00`
  const quote = quoteFailure(lines(10, failure)).join('\n')
  for (let index = 0; index < 10; index++) expect(quote).toContain(`check ${index} (Cart)\n     wanted 1\n     saw`)
})

test('errors are quoted once each, without library frames', () => {
  const log = lines(5, (index) => `GET /cart/${index}\n${CRASH}`)
  expect(quoteErrors(log, 2000)).toEqual(['TypeError: cart is undefined', '    at total (lib/cart.js:9:3)'])
  expect(quoteErrors('GET / 200\n', 2000)).toEqual([])
})

test.each([
  ['step', (run) => ({ setup: run })],
  ['start', (run) => ({ services: { api: run } })],
])('a failed %s shows a cause that lies far above its end', async (_, config) => {
  const shop = sandbox().repository({
    ...project(config('cat out; exit 1')),
    out: CRASH + lines(9000, (n) => `closing ${n}`),
  })
  const { stderr } = await shop.harness('up')
  expect(stderr).toMatch(/│ TypeError: cart is undefined\n.*lib\/cart\.js:9.*\n.*… \d+ lines cut[^]*closing 8999/)
})
