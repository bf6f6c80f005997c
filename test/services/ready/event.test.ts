import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { survivors } from '../../support/processes.ts'
import { sandbox } from '../../support/sandbox.ts'

const TOKEN = 'a.signed/token'
const line = (fields) => JSON.stringify({ event: 'e2e-token', seed: 'populated', token: TOKEN, ...fields })

/** A project whose backend prints `output` by means of the shell command `print`, and then waits. */
function printing({ onTestFinished }, output, { print = 'cat output', timeout } = {}) {
  const box = sandbox(onTestFinished)
  const repo = box.repository({
    output,
    'harness.config.yaml': {
      seeds: { populated: null, empty: null, open: { token: false } },
      services: {
        api: { run: `${print}; cat`, port: false, ready: { event: 'e2e-token', timeout } },
        after: { run: 'echo "$HARNESS_TOKEN" >"$HARNESS_RUNTIME_DIR/seen"', needs: ['api'], ready: { exit: 0 } },
      },
    },
  })
  return { box, repo }
}

describe.concurrent('ready: { event }', () => {
  test.for([
    ['among other output', `warning: e2e-token {\n${line({ event: 'other', token: 'x' })}\nnull\n${line()}\nmore\n`],
    ['behind a prefix, in colour, with CRLF', `{api} \x1b[32m${line()}\x1b[0m\r\n`],
    ['with no newline', line()],
    ['on stderr', `${line()}\n`, 'cat output >&2'],
    ['in two writes', `${line()}\n`, 'head -c 55 output; sleep 0.6; tail -c +56 output'],
  ])('finds the event %s, passes its token on and masks it', async ([, output, print], context) => {
    const { repo } = printing(context, output, { print })
    const { runtimeDir } = await repo.json('up')
    const env = await repo.json('env')
    expect(env.HARNESS_TOKEN).toBe(TOKEN)
    expect(readFileSync(join(runtimeDir, 'seen'), 'utf8')).toBe(`${TOKEN}\n`)
    expect(statSync(join(env.HARNESS_CREDENTIAL_DIR, 'token')).mode & 0o777).toBe(0o600)
    await repo.harness('down')
    expect((await repo.harness('logs')).stdout).not.toContain(TOKEN)
  })

  test('takes the new token after a restart', async (context) => {
    const { repo } = printing(context, `${line()}\n`)
    await repo.json('up')
    await repo.write({ output: `${line({ token: 'the-second' })}\n` }).json('restart', 'api')
    expect((await repo.json('env')).HARNESS_TOKEN).toBe('the-second')
  })

  test.for(['empty', 'open'])('accepts a null token for the seed %s', async (seed, context) => {
    const { repo } = printing(context, `${line({ seed, token: null })}\n`)
    expect(await repo.json('up', '--seed', seed)).toMatchObject({ state: 'ready', seed })
    expect(await repo.json('env')).not.toHaveProperty('HARNESS_TOKEN')
  })

  test.for([
    [{ seed: 'empty' }, 'api reported the seed empty, not populated'],
    [{ seed: undefined }, 'api reported no seed, not populated'],
    [{ token: null }, 'api reported no token for the seed populated'],
    [{ token: '' }, 'api reported no token for the seed populated'],
    [{ event: 'e2e-token-2', token: null }, 'did not print its e2e-token event within 1s', 1],
  ])('fails the start on %j', async ([fields, message, timeout], context) => {
    const { box, repo } = printing(context, `${line(fields)}\n`, { timeout })
    const { exitCode, stderr } = await repo.harness('up')
    expect({ exitCode, stderr }).toEqual({ exitCode: 1, stderr: expect.stringContaining(message) })
    expect(stderr).not.toContain(TOKEN)
    expect(survivors(box)).toEqual([])
  })
})
