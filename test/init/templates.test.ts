import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { needs } from '../support/needs.ts'
import { root } from '../support/sandbox.ts'

const workflow = join(root, 'templates/ci/harness.yml')

test('every job that runs tests ends with a sweep that always runs', () => {
  const { jobs } = parse(readFileSync(workflow, 'utf8'))
  const testing = Object.values(jobs).filter(({ steps }) => steps.some(({ run }) => run?.startsWith('bin/test')))
  const sweep = { if: 'always()', run: 'bin/harness sweep --all' }
  expect(testing.map(({ steps }) => steps.at(-1))).toMatchObject([sweep, sweep])
})

describe('actionlint', () => {
  needs('actionlint', 'command -v actionlint')

  test('accepts the template, and our own workflow', async () => {
    expect(
      await execa('actionlint', [workflow, join(root, '.github/workflows/ci.yml')], { reject: false }),
    ).toMatchObject({ exitCode: 0, stdout: '' })
  })
})
