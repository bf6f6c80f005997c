import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { eventually, survivors } from '../support/processes.ts'
import { SERVER } from '../support/services.ts'
import { dataSandbox, notes } from './support.ts'

const REPORT = `
const { Client } = require('pg')
const { env } = process
const answers = (url) => fetch(url).then(() => true, () => false)
async function report() {
  const seen = { url: env.DATABASE_URL, mirror: env.MIRROR, api: await answers(env.API_URL), web: await answers(env.WEB_URL) }
  if (seen.url && !seen.url.includes('.invalid')) {
    const client = new Client()
    await client.connect()
    seen.deleted = (await client.query('DELETE FROM notes WHERE id = 1')).rowCount
    await client.end()
  }
  const db = await require('worktree-harness').createDatabase()
  require('node:fs').writeFileSync('seen.json', JSON.stringify({ ...seen, made: { url: db.url, own: db.env.OWN } }))
}
report()`

test("each stack choice gives the tests what it says, and only `worktree` the worktree's data", async () => {
  const box = dataSandbox()
  box.linkPackages('pg')
  const run = 'node report.js'
  const main = box.repository({
    'server.js': SERVER,
    'report.js': REPORT,
    '.env': 'DATABASE_URL=postgres://localhost/copied',
    ...notes(
      { engine: 'postgres' },
      {
        envFile: '.env',
        env: { MIRROR: '${DATABASE_URL}', ORIGIN: '${WEB_BROWSER_URL}' },
        services: { api: 'node server.js', web: 'node server.js' },
        test: { run, env: { OWN: '${DATABASE_URL}' } },
        suites: {
          none: { run, stack: 'none' },
          api: { run, stack: ['api'] },
          fresh: { run, stack: 'fresh' },
          worktree: { run, stack: 'worktree' },
        },
      },
    ),
  })
  const { databaseUrl } = await main.json('up')
  async function seenBy(...args) {
    const { exitCode, stdout, stderr } = await main.harness('exec', '--', process.execPath, box.bin, 'test', ...args)
    expect(exitCode, stdout + stderr).toBe(0)
    expect(stdout + stderr).not.toMatch(/left|running/)
    return JSON.parse(readFileSync(join(main.path, 'seen.json'), 'utf8'))
  }

  const seen = await seenBy()
  expect(seen).toMatchObject({ deleted: 1, mirror: seen.url, api: false, web: false, made: { own: seen.made.url } })
  expect(new URL(seen.made.url).port).toBe(new URL(seen.url).port)
  const none = await seenBy('--suite', 'none')
  expect(Object.keys(none)).toEqual(['url', 'api', 'web', 'made'])
  expect(new URL(none.url).hostname).toMatch(/\.invalid$/)
  expect(await seenBy('--suite', 'api')).toMatchObject({ deleted: 1, api: true, web: false })
  expect(await seenBy('--suite', 'fresh')).toMatchObject({ deleted: 1, api: true, web: true })
  expect(await seenBy('--suite', 'worktree')).toMatchObject({ deleted: 1, url: databaseUrl, api: true })
  await main.json('down')
  await eventually(() => expect(survivors(box)).toEqual([]))
})
