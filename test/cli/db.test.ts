import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { expect, test } from 'vitest'
import { bodies, column, dataSandbox, notes } from '../stores/support.ts'
import { eventually, survivors } from '../support/processes.ts'

const JOBS = { engine: 'sqlite', migrate: 'migrations/*.sql' }

/** Talks to a running `harness db`. */
function talkTo(child) {
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  const next = async () => JSON.parse((await lines.next()).value)
  const ask = (line) => {
    child.stdin.write(`${line}\n`)
    return next()
  }
  return { next, ask }
}

const nothingLeft = (box) =>
  eventually(() => expect([...survivors(box), ...readdirSync(join(box.home, 'temporary'))]).toEqual([]))

test('it answers each line, resets all databases or the named ones, and drops them at the end of stdin', async () => {
  const box = dataSandbox()
  const main = box.repository(notes({ engine: 'postgres' }, { databases: { jobs: JOBS } }))
  const child = main.harness('db', { env: { PGHOSTADDR: '127.0.0.1' } })
  const { next, ask } = talkTo(child)
  const { env, unset, urls } = await next()
  expect(urls).toEqual({ database: env.DATABASE_URL, jobs: env.JOBS_URL })
  expect(unset).toEqual(['PGHOSTADDR'])
  const all = () => Promise.all([urls.database, urls.jobs].map(bodies))
  for (const url of Object.values(urls)) await column(url, "INSERT INTO notes VALUES (3, 'new')")

  expect(await ask('reset jobs')).toEqual({ reset: true })
  expect(await all()).toEqual([['one', 'two', 'new'], []])
  expect(await ask('reset job')).toMatchObject({ error: { message: 'There is no database job' } })
  expect(await ask('rest')).toMatchObject({ error: { code: 'usage' } })
  child.kill('SIGINT')
  expect(await ask('reset')).toEqual({ reset: true })
  expect(await all()).toEqual([['one', 'two'], []])
  child.stdin.end()
  expect(await child).toMatchObject({ exitCode: 0 })
  await nothingLeft(box)
})

test('nothing is left when it is killed, or its parent is while stdin stays open', async () => {
  const box = dataSandbox()
  const main = box.repository(notes({ engine: 'postgres' }))
  for (const start of [() => main.harness('db'), () => main.run('sh', ['-c', `node ${box.bin} db 0<>stdin; :`])]) {
    await main.run('mkfifo', ['stdin'])
    const child = start()
    expect(await bodies((await talkTo(child).next()).env.DATABASE_URL)).toEqual(['one', 'two'])
    child.kill('SIGKILL')
    await nothingLeft(box)
  }
})

test('one that was started with the variables of another ends with it', async () => {
  const box = dataSandbox()
  const main = box.repository(notes({ engine: 'sqlite' }))
  const first = main.harness('db', '--seed', 'empty')
  const { env } = await talkTo(first).next()
  const second = main.harness('db', { env })
  const { urls } = await talkTo(second).next()
  expect([urls.database === env.DATABASE_URL, await bodies(urls.database)]).toEqual([false, []])
  first.kill('SIGKILL')
  expect(await second).toMatchObject({ exitCode: 1 })
  await nothingLeft(box)
})

test('a failure to start is a line of JSON too', async () => {
  const main = dataSandbox().repository(notes({ engine: 'sqlite' }))
  const { exitCode, stdout } = await main.harness('db', '--seed', 'tow', { input: '' })
  expect([exitCode, JSON.parse(stdout).error.message]).toEqual([2, 'There is no seed tow'])
})

test("in a test run it is found off PATH, takes the suite's seed, and leaves the worker's own settings", async () => {
  const run = `STAGE=test; echo drop | eval "$HARNESS_COMMAND db" > answer.json; echo $DATABASE_URL > run.txt`
  const main = dataSandbox().repository({
    ...notes({ engine: 'sqlite' }, { envFile: '.env', env: { COPY: '${DATABASE_URL}' }, test: { run, seed: 'empty' } }),
    '.env': 'STAGE=development',
  })
  expect(await main.harness('test')).toMatchObject({ exitCode: 0 })
  const { env } = JSON.parse((await main.run('cat', ['answer.json'])).stdout)
  expect(env).toMatchObject({ HARNESS_SEED: 'empty', STAGE: 'test', COPY: env.DATABASE_URL })
  expect((await main.run('cat', ['run.txt'])).stdout).not.toBe(env.DATABASE_URL)
})
