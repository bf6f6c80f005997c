import { writeSync } from 'node:fs'
import { resolve } from 'node:path'
import { createJiti } from 'jiti'
import { $ } from 'zx/core'
import { factsOf } from '../../errors/error.ts'
import type { SeedContext } from './seed-context.ts'

// Runs one script step. A process of its own gives the script the stack's variables, and ends any pool it leaves open.
const name = process.argv[2] ?? ''
const file = resolve(name)

async function run(): Promise<void> {
  const { HARNESS_STEP_URL: databaseUrl = '', ...env } = process.env as Record<string, string>
  const script = await createJiti(file, { sourceMaps: true }).import(file, { default: true })
  if (typeof script !== 'function') throw new Error('its default export must be a function')
  const context: SeedContext = { $: $({ cwd: process.cwd(), env }), env, databaseUrl, seed: env.HARNESS_SEED ?? '' }
  await script(context)
}

function fail(error: unknown): never {
  const stack = error instanceof Error ? (error.stack ?? '') : ''
  const line = /^\d+/.exec(stack.split(`${file}:`)[1] ?? '')?.[0]
  const [cause, ...more] = factsOf(error).message.trim().split('\n')
  writeSync(2, ['', ...more, `${name}:${line ? `${line}:` : ''} ${cause}\n`].join('\n'))
  process.exit(1)
}

process.setSourceMapsEnabled(true)
process.on('uncaughtException', fail).on('beforeExit', () => fail(new Error('it waits for something that never comes')))
run().then(() => process.exit(), fail)
