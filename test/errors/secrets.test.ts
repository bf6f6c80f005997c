import { expect, test } from 'vitest'
import { Secrets } from '../../lib/errors/secrets.ts'

test('a secret is masked however it is spelled, and whole even if another is part of it', () => {
  const secrets = new Secrets()
  expect(secrets.add(['p@ss"word', 'p@ss"word-too', 'line one\nline two', 'abc', undefined])).toBe(true)
  expect(secrets.add(['p@ss"word'])).toBe(false)
  expect(secrets.mask('p@ss"word-too p%40ss%22word "p@ss\\"word" line two abc')).toBe('*** *** "***" *** abc')
})
