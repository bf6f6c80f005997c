import { appendFileSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { ErrorTally } from '../../lib/stack/log-errors.ts'
import { eventually } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { project } from '../support/services.ts'

function errorsIn(log) {
  const lines = log
    .split('\n')
    .map((text) => ({ time: '2030-01-01T00:00:00.000Z', service: 'api', kind: 'output', text }))
  return new ErrorTally('/shop', () => true).add(lines).map(({ count, text }) => `${count}× ${text}`)
}

// Each is the real output of a small app, with its folder renamed.
test.each(['nest', 'express', 'pino', 'winston', 'django', 'rails', 'go'])(
  "%s's errors are whole, counted and short",
  async (name) => {
    const errors = errorsIn(readFileSync(`${__dirname}/logs/${name}.log`, 'utf8'))
    await expect(`${errors.join('\n\n')}\n`).toMatchFileSnapshot(`logs/${name}.errors.txt`)
    expect(errors.join()).not.toMatch(/node_modules|node:|site-packages|\/usr\/lib|\/shop\//)
    expect(Math.max(...errors.map((error) => Buffer.byteLength(error)))).toBeLessThan(700)
  },
)

test('lines that only mention errors are not errors', () => {
  const log = [
    'Found 0 errors. Watching for file changes.',
    '[Nest] 1 - LOG [RouterExplorer] Mapped {/api/ERROR, GET} route',
    'GET /errors/500 200 500 ms',
    'GET /a 404 1 ms',
    'level=info msg="done" error: none',
    'jobs: 12 passed, failed: 0, error: null',
    'slow query threshold is 100 ms',
    '{"level":30,"msg":"Error: handled","stack":"mern","responseTime":512}',
    '{"cut off',
    '  at 12:00 the report runs',
  ]
  expect(errorsIn(log.join('\n'))).toEqual([])
})

test.each([
  [
    'ids and times',
    'ERROR 10:01 order 7 of abcdabcd-abcd-4bcd-abcd-abcdabcdabcd',
    'ERROR 10:02 order 81 of 01234567-0123-4123-8123-012345678901',
    1,
  ],
  ['their place', 'Error: no\n    at f (/shop/a.js:1:1)', 'Error: no\n    at f (/shop/a.js:9:1)', 2],
  [
    'the server that refused',
    'Error: connect ECONNREFUSED 127.0.0.1:5432',
    'Error: connect ECONNREFUSED 127.0.0.1:6379',
    2,
  ],
  [
    "Python's last line",
    'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: a',
    'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: b',
    2,
  ],
])('errors that differ in %s', (_, one, other, kinds) => {
  expect(errorsIn(`${one}\n${other}`)).toHaveLength(kinds)
})

test.each([
  [
    'a message of several lines',
    'PrismaError: \nInvalid call\n\nUnique constraint on email\n    at save (src/sync/a.ts:1:1)',
  ],
  ['the source above an uncaught error', 'a.js:3\n  let let\n      ^\n\nSyntaxError: Unexpected token'],
  ['its code frame', ' ⨯ Error: no\n    at GET (route.ts:3:8)\n  2 | a()\n> 3 | b()\n    | ^'],
  ['a trace under a line that names no error', 'Out of stock\n    at take (a.js:1:1)'],
  [
    "the JVM's causes",
    'java.lang.IllegalStateException: no\n\tat shop.Cart.add(Cart.java:3)\nCaused by: java.io.IOException: disk\n\tat shop.Disk.put(Disk.java:9)',
  ],
])('an error keeps %s', (_, error) => {
  expect(errorsIn(`listening\n${error}\nGET / 200`)).toEqual([`1× ${error.replace('\n\n', '\n')}`])
})

test("a task runner's prefix doesn't hide a trace", () => {
  const log = ['Error: no', '    at f (/shop/a.js:1:1)', '    at g (/shop/node_modules/b.js:1:1)', 'next']
  expect(errorsIn(log.map((line) => `api:dev: ${line}`).join('\n'))).toEqual([
    '1× api:dev: Error: no\n    at f (a.js:1:1)',
  ])
})

test('logs filters by time and pattern, and follows errors', async () => {
  const box = sandbox()
  const shop = box.repository({
    ...project(),
    'server.js': `require('http').createServer((request, response) => {
      console.error(new Error('no' + request.url.replace('/', ' ') + ' at redis://u:hunter2@cache'))
      response.end()
    }).listen(process.env.PORT, '127.0.0.1')`,
  })
  const { url } = (await shop.json('up')).services.api
  const { HARNESS_STACK } = await shop.json('env')
  appendFileSync(`${box.home}/stacks/${HARNESS_STACK}/logs/api.log`, '2020-01-01T00:00:00.000Z | Error: no luck\n')
  const following = shop.harness('logs', '--errors', '-f', '--since', '1h')
  let followed = ''
  following.stdout.on('data', (chunk) => (followed += chunk))
  for (const [path, seen] of [
    ['cart', 'no cart'],
    ['items', 'no items'],
    ['cart', '2 times'],
  ]) {
    await fetch(`${url}/${path}`)
    await eventually(() => expect(followed).toContain(seen))
  }
  following.kill()
  await following
  expect(followed).toMatch(
    /^api · once, \S+ ago\napi │ Error: no cart .*\napi │ +at .*\(server\.js:2:\d+\)\napi · once/,
  )
  expect(followed).toMatch(/2 times, last \S+ ago\napi │ Error: no cart at redis:\/\/u:\*\*\*@cache\n$/)

  const logs = async (...args) => (await shop.harness('logs', ...args)).stdout
  expect(JSON.parse(await logs('--errors', '--json', '-n', '1'))).toMatchObject({
    service: 'api',
    kind: 'error',
    count: 2,
    text: expect.stringContaining('no cart'),
  })
  expect(await logs('--errors', '--grep', 'luck|items')).toMatch(/^.*\n.*no luck\n.*\n.*no items.*\n.*server\.js.*$/)
  expect(await logs('--grep', 'no (luck|items)', '-n', '1')).toMatch(/^api │ Error: no items.*$/)
  expect(await logs('--grep', 'luck', '--since', '5m')).toBe('')
  for (const args of [
    ['--since', 'lately'],
    ['--grep', '('],
  ])
    expect(await shop.harness('logs', ...args)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(args[0]) })
})
