import fc from 'fast-check'
import { expect, test } from 'vitest'
import { prefixed, SAMPLES, verdictOn } from './samples.ts'

const check = (property, numRuns = 100) => void fc.assert(property, { seed: 3, numRuns })
const from = (samples) =>
  fc.constantFrom(...samples.map(({ name }) => name)).map((name) => samples.find((sample) => sample.name === name))
const sample = from(SAMPLES)
const counted = SAMPLES.filter(({ passed }) => passed !== null)
const cuts = fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1, maxLength: 20 })

function chunked(text, sizes) {
  const bytes = Buffer.from(text)
  const chunks = []
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length) {
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]))
  }
  return chunks
}

const facts = ({ verdict, exitCode, passed, failed, skipped, failures }) => ({
  verdict,
  exitCode,
  passed,
  failed,
  skipped,
  failures,
})
const total = (samples, key) => samples.reduce((sum, one) => sum + one[key], 0)

test('chunk boundaries, CRLF and colour change nothing', () => {
  check(
    fc.property(sample, cuts, fc.boolean(), fc.boolean(), ({ text, exit }, sizes, crlf, colour) => {
      const coloured = colour ? text.replace(/(?<= )\w+/g, '\x1b[1;31m$&\x1b[0m') : text
      const chunks = chunked(crlf ? coloured.replaceAll('\n', '\r\n') : coloured, sizes)
      expect(facts(verdictOn(chunks, exit))).toEqual(facts(verdictOn(text, exit)))
    }),
  )
})

test('noise before a run, invalid UTF-8 and progress bars included, changes no count', () => {
  check(
    fc.property(
      sample,
      fc.uint8Array({ maxLength: 2000, size: 'max' }),
      ({ text, exit, passed, failed, skipped }, noise) => {
        const chunks = [Buffer.from(noise), Buffer.from('\n 10%\r 50%\r100%\r\x1b[K'), Buffer.from(text)]
        expect(verdictOn(chunks, exit)).toMatchObject({
          exitCode: verdictOn(text, exit).exitCode,
          passed,
          failed,
          skipped,
        })
      },
    ),
  )
})

test('a run is read once, wherever the windows of a long log fall', () => {
  const filler = (size) => 'GET /items 200\n'.repeat(size / 15)
  check(
    fc.property(from(counted), fc.integer({ min: 385_000, max: 400_000 }), ({ text, exit, passed, failed }, before) => {
      const verdict = verdictOn(chunked(filler(before) + text + filler(700_000), [262_144]), exit)
      expect(verdict).toMatchObject({ passed, failed })
      expect(verdict.failures.map(({ name }) => name)).toEqual(verdictOn(text, exit).failures.map(({ name }) => name))
    }),
    25,
  )
})

test('runs in a row add up, and one failure among them is red even when the exit code is lost', () => {
  check(
    fc.property(fc.array(from(counted), { minLength: 2, maxLength: 4 }), (samples) => {
      const verdict = verdictOn(samples.map(({ text }) => text).join(''))
      expect(verdict).toMatchObject({ passed: total(samples, 'passed'), failed: total(samples, 'failed') })
      const red = samples.some(({ text }) => verdictOn(text, 0, { allowEmpty: true }).exitCode !== 0)
      expect(verdict.verdict).toBe(red || verdict.passed === 0 ? 'failed' : 'passed')
    }),
    300,
  )
})

test('labelled runs add up however their lines interleave', () => {
  check(
    fc.property(fc.array(from(counted), { minLength: 2, maxLength: 3 }), cuts, (samples, turns) => {
      // Whatever labels the lines also ends the last one.
      const queues = samples.map(({ text }, index) =>
        prefixed(`app${index}:test: `, text.replace(/\n?$/, '\n')).split(/(?<=\n)/),
      )
      let mixed = ''
      for (let turn = 0; queues.some((queue) => queue.length > 0); turn++) {
        mixed += queues[turn % queues.length].splice(0, (turns[turn % turns.length] % 5) + 1).join('')
      }
      expect(verdictOn(mixed, 1)).toMatchObject({ passed: total(samples, 'passed'), failed: total(samples, 'failed') })
    }),
  )
})

test('any cut of any log is red after a non-zero exit, in at most 8 KB', () => {
  check(
    fc.property(sample, fc.nat(9000), fc.nat(9000), fc.integer({ min: 1, max: 255 }), ({ text }, start, size, code) => {
      const verdict = verdictOn(
        text
          .slice(start % text.length)
          .slice(0, size)
          .repeat(5),
        code,
      )
      expect(verdict.exitCode).toBe(code)
      expect(verdict.verdict).not.toBe('passed')
      expect(Buffer.byteLength(verdict.text)).toBeLessThan(8000)
    }),
  )
})
