import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { request } from 'node:http'
import { describe, expect, test } from 'vitest'
import { cachedBriefly } from '../../lib/dashboard/cached-briefly.ts'
import { needs } from '../support/needs.ts'
import { sandbox } from '../support/sandbox.ts'
import { project, stranger } from '../support/services.ts'
import { dashboard, ECHO, say } from './support.ts'

/** The stream's text, up to the event that holds `last`. */
async function logsUntil(url, last) {
  let text = ''
  for await (const chunk of (await fetch(url)).body.pipeThrough(new TextDecoderStream())) {
    text += chunk
    if (text.includes(last) && text.endsWith('\n\n')) break
  }
  return text
}

test('it lists every worktree, started or not, and those of other projects that have a stack', async () => {
  const box = sandbox()
  const repo = box.repository(project())
  repo.git('worktree', 'add', '--quiet', '-b', 'fix/login', `${box.dir}/login`)
  rmSync(repo.worktree('deleted').path, { recursive: true })
  const blog = box.repository(project(), 'blog')
  blog.worktree('draft')
  const [stack] = await Promise.all([box.at(`${box.dir}/login`).json('up'), blog.json('up')])
  await blog.json('down')
  const rows = await (await dashboard(repo)).rows()
  expect(rows).toMatchObject([
    { project: 'blog', worktree: 'main', branch: 'main', state: 'stopped', link: null, memoryBytes: null },
    { project: 'blog', worktree: 'draft', branch: expect.stringMatching(/^detached at \w{7}$/) },
    { project: 'shop', worktree: 'main', state: 'stopped', services: [], tests: null },
    { project: 'shop', worktree: 'login', branch: 'fix/login', state: 'ready', link: stack.browserUrl },
  ])
  expect(rows[3].memoryBytes).toBeGreaterThan(2 ** 20)
})

test('it answers only GET, at its own address, under a loopback name', async () => {
  const box = sandbox()
  const { url, stop } = await dashboard(box.at(box.dir))
  const status = async (address, options) => {
    const [response] = await once(request(address, { agent: false, ...options }).end(), 'response')
    return response.resume().statusCode
  }
  expect(new URL(url).hostname).toBe('127.0.0.1')
  expect(await status(url)).toBe(200)
  expect((await fetch(url.slice(0, -1))).url).toBe(url)
  expect(await status(`${url.slice(0, -1)}0/rows`)).toBe(403)
  expect(await status(url, { headers: { host: 'localhost:8080' } })).toBe(200)
  for (const host of ['other.example', 'localhost.other.example', '127.0.0.1.other.example:80'])
    expect(await status(`${url}rows`, { headers: { host } })).toBe(403)
  expect(await status(new URL('/rows', url))).toBe(403)
  expect(await status(`${url}rows`, { method: 'POST' })).toBe(405)
  expect(await status(`${url}logs?stack=..`)).toBe(404)
  expect(await status(`${url}..%2f..%2fpackage.json`)).toBe(403)
  expect((await stop()).exitCode).toBe(0)
})

test('a taken or impossible port is a clear error', async () => {
  const box = sandbox()
  const { port } = await stranger(0)
  const taken = await box.at(box.dir).harness('dashboard', '--port', String(port))
  expect([taken.exitCode, taken.stderr]).toEqual([1, expect.stringContaining(`(pid ${process.pid})`)])
  expect((await box.at(box.dir).harness('dashboard', '--port', '70000')).exitCode).toBe(2)
})

test('no secret leaves it, though a service logs them', async () => {
  const repo = sandbox().repository({
    ...project({ envFile: '.env', env: { ADMIN_PASSWORD: 'hush-config' } }),
    'server.js': ECHO,
    'pay.test.js': `require('node:test')('pays with ' + process.env.STRIPE, () => { throw new Error('unknown0') })`,
    '.env': 'STRIPE=hush-live/1+2\nPIN_KEY=hush\nPEM="hush-line-one\nhush-line-two"\nAPP_ENV=development\nPOOL=10',
  })
  const { id, services } = await repo.json('up')
  const { HARNESS_SECRET } = await repo.json('env')
  const lines = [
    '$HARNESS_SECRET $STRIPE $PIN_KEY $ADMIN_PASSWORD $PEM',
    `${HARNESS_SECRET.slice(0, 9)}\x1b[1m${HARNESS_SECRET.slice(9)} hush-live%2F1%2B2`,
    `${'x'.repeat(1990)}$HARNESS_SECRET`,
    'postgres://app:unknown1@db/app ?token=unknown2 Bearer unknown3 {"password":"unknown4"}',
    'in $APP_ENV with $POOL connections',
  ]
  await say(services.api, lines.join('\n'))
  const idle = repo.worktree('idle')
  await Promise.all([repo, idle].map((checkout) => checkout.harness('test', '--run', 'node --test pay.test.js')))
  const page = await dashboard(repo)
  expect((await page.rows()).map(({ tests }) => tests)).toMatchObject([
    { failed: 1, failures: [{ name: 'pays with ***' }] },
    { failed: 1, failures: [] },
  ])
  const shown = JSON.stringify(await page.rows()) + (await logsUntil(`${page.url}logs?stack=${id}`, 'connections'))
  expect(shown).toContain('in development with 10 connections')
  expect(shown).not.toMatch(new RegExp(`hush|live|line-|unknown|${HARNESS_SECRET.slice(0, 9)}`))
  expect((await fetch(`${page.url}logs?stack=${id}&service=../stack`)).status).toBe(404)
})

describe('with Postgres', () => {
  needs('Postgres', 'command -v initdb || ls /usr/lib/postgresql/*/bin/initdb')

  test("the database's password stays out", async () => {
    const repo = sandbox().repository({ ...project({ database: { engine: 'postgres' } }), 'server.js': ECHO })
    const { id, services, databaseUrl } = await repo.json('up')
    await say(services.api, '$DATABASE_URL and $PGPASSWORD, the end')
    const page = await dashboard(repo)
    const shown = JSON.stringify(await page.rows()) + (await logsUntil(`${page.url}logs?stack=${id}`, 'the end'))
    expect(shown).toContain('and ***, the end')
    expect(shown).not.toContain(new URL(databaseUrl).password)
  })
})

test("a flood is cut to its newest lines, and doesn't drown a service that is asked for alone", async () => {
  const repo = sandbox().repository({
    ...project({ services: { loud: 'node server.js', quiet: 'node server.js' } }),
    'server.js': ECHO,
  })
  const { id, services } = await repo.json('up')
  await say(services.quiet, 'a whisper')
  await say(services.loud, `${'noise\n'.repeat(50_000)}the end`)
  const { url } = await dashboard(repo)
  const all = await logsUntil(`${url}logs?stack=${id}`, 'the end')
  expect(all).toContain('"skipped":true')
  expect(all.length).toBeLessThan(200_000)
  expect(await logsUntil(`${url}logs?stack=${id}&service=quiet`, 'a whisper')).not.toContain('noise')
})

test('many tabs share one reading of the machine', async () => {
  let readings = 0
  const read = cachedBriefly(async () => ++readings)
  expect([...(await Promise.all([read(), read()])), await read()]).toEqual([1, 1, 1])
  await expect.poll(read, { timeout: 10_000 }).toBe(2)
})
