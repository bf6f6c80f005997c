import { existsSync, readFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { test } from 'vitest'
import { eventually } from '../support/processes.ts'
import { root, sandbox } from '../support/sandbox.ts'

/** Puts this repository's test runners on PATH. */
export const env = {
  PATH: [join(root, 'node_modules/.bin'), process.env.PATH].join(delimiter),
  JEST_WORKER_ID: undefined,
}
export const PYTEST = '/usr/bin/python3 -m pytest'

export const config = (content) => ({ 'harness.config.yaml': content })

/** A test with a repository that holds these files. */
export function inRepository(name, files, body) {
  test.concurrent(name, ({ expect, onTestFinished }) => {
    const box = sandbox(onTestFinished)
    Object.assign(box.env, env)
    const shop = box.repository(files)
    const started = (checkout = shop) =>
      eventually(() => expect(existsSync(join(checkout.path, 'started'))).toBe(true), 30)
    return body({ expect, box, shop, started, read: (file) => readFileSync(join(shop.path, file), 'utf8') })
  })
}
