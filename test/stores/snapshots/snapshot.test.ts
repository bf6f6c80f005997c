import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { dependsOnTime, expiryOf } from '../../../lib/stores/snapshots/expiry.ts'
import { SERVER } from '../../support/services.ts'
import { bodies, dataSandbox, existingServer, libraryBox, notes, QUICK_SQLITE } from '../support.ts'

const library = libraryBox()

/** A script that stores the value of a JavaScript expression as a note, on either engine. */
const storing = (expression, imports = '') => `${imports}
  export default async ({ env }) => {
    const body = String(${expression})
    if (env.DATABASE_PATH) {
      ${QUICK_SQLITE}
      const database = new (await import('node-sqlite3-wasm')).default.Database(env.DATABASE_PATH)
      database.run('INSERT INTO notes VALUES (1, ?)', body)
      return database.close()
    }
    const client = new (await import('pg')).default.Client()
    await client.connect()
    await client.query('INSERT INTO notes VALUES (1, $1)', [body])
  }`

function scripted(box, database, script, files = {}) {
  box.linkPackages('pg', 'node-sqlite3-wasm')
  const config = {
    seeds: { dev: { steps: 'seeds/dev.mjs', inputs: 'seeds/dev.mjs' } },
    services: { web: 'node server.js' },
    env: { SIGNING_KEY: '${HARNESS_SECRET}' },
  }
  return box.repository({ ...notes(database, config), 'server.js': SERVER, 'seeds/dev.mjs': script, ...files })
}

const noteOf = async (checkout) => (await bodies((await checkout.json('up')).databaseUrl))[0]

test("what a script imports is an input, and the repository's other files are not", async () => {
  const main = scripted(
    dataSandbox(),
    { engine: 'sqlite' },
    storing('plan', "import { plan } from '../src/plans.mjs'"),
    {
      'src/plans.mjs': "export const plan = 'main'",
    },
  )
  const feature = main.worktree('feature').write({ 'src/plans.mjs': "export const plan = 'feature'" })
  expect([await noteOf(feature), await noteOf(main)]).toEqual(['feature', 'main'])
  expect((await main.worktree('third').write({ 'src/other.mjs': '1' }).harness('up')).stderr).toBe('')
})

test("a branch with another package script or lockfile doesn't get this one's snapshot", async () => {
  const scripts = (word) => ({ scripts: { seed: `echo ${word} $(cat yarn.lock) > "$HARNESS_DATA_DIR/made"` } })
  const main = library.project({
    ...notes({ engine: 'sqlite' }, { seeds: { dev: { steps: 'npm run -s seed', inputs: 'seeds/two.sql' } } }),
    'package.json': scripts('main'),
    'yarn.lock': '1',
  })
  const made = async (changes) => {
    const { env } = await library.database(main.write(changes))
    return readFileSync(join(env.HARNESS_DATA_DIR, 'made'), 'utf8').trim()
  }
  expect(await made({})).toBe('main 1')
  expect(await made({ 'package.json': scripts('feature') })).toBe('feature 1')
  expect(await made({ 'yarn.lock': '2' })).toBe('feature 2')
})

test("a step whose imports harness can't follow gets no snapshot of other code", async () => {
  const seeds = { dev: { steps: 'sh seed.sh', inputs: 'seed.sh' } }
  const main = library.project({
    ...notes({ engine: 'sqlite' }, { seeds }),
    'seed.sh': 'cat src/* > "$HARNESS_DATA_DIR/made"',
    'src/plan': 'main',
  })
  const feature = main.worktree('unfollowed').write({ 'src/plan': 'feature' })
  const made = async (checkout) =>
    readFileSync(join((await library.database(checkout)).env.HARNESS_DATA_DIR, 'made'), 'utf8')
  expect([await made(feature), await made(main)]).toEqual(['feature', 'main'])
})

describe("a seed that stores its stack's own values", () => {
  const SIGN = 'echo $HARNESS_SECRET | cksum > "$HARNESS_DATA_DIR/signed"'

  async function expectOwn(database, name, expression = `env.${name}`) {
    const main = scripted(dataSandbox(), database, storing(expression))
    const feature = main.worktree('feature')
    expect((await feature.harness('up')).stderr).toContain('so each stack runs them itself')
    for (const checkout of [feature, main]) expect(await noteOf(checkout)).toContain((await checkout.json('env'))[name])
    return main
  }

  test.each(['WEB_PORT', 'HARNESS_SECRET', 'HARNESS_DATA_DIR', 'HARNESS_HOST'])(
    'gives each its own %s',
    async (name) => {
      await expectOwn({ engine: 'sqlite' }, name)
    },
  )

  test('in a form that no search would find', async () => {
    await expectOwn({ engine: 'sqlite' }, 'HARNESS_WORKTREE')
    const main = scripted(dataSandbox(), { engine: 'sqlite' }, storing('btoa(env.SIGNING_KEY)'))
    await main.worktree('feature').json('up')
    expect(atob(await noteOf(main))).toBe((await main.json('env')).HARNESS_SECRET)
  })

  test.each([
    ['a package script', 'npm run -s seed', { 'package.json': { scripts: { seed: SIGN } } }],
    ['a Makefile among its inputs', 'make -s seed', { Makefile: `seed:\n\t${SIGN.replaceAll('$', '$$$$')}` }],
  ])('hashed by %s', async (_, steps, files) => {
    const main = library.project({
      ...notes({ engine: 'sqlite' }, { seeds: { dev: { steps, inputs: ['seeds/*', 'Makefile'] } } }),
      ...files,
    })
    const signed = async () => readFileSync(join((await library.database(main)).env.HARNESS_DATA_DIR, 'signed'), 'utf8')
    expect(await signed()).not.toBe(await signed())
  })

  test('in a value that Postgres compresses, after a reset, and in a test', async () => {
    const main = await expectOwn(
      { engine: 'postgres' },
      'WEB_BROWSER_URL',
      "'x'.repeat(1e5) + ' ' + env.WEB_BROWSER_URL",
    )
    const { databaseUrl, browserUrl } = await main.json('reset')
    expect((await bodies(databaseUrl))[0].slice(1e5)).toBe(` ${browserUrl}`)
    const use = `require('worktree-harness').withDatabase({}, async (client, db) => {
      await db.reset()
      console.log((await client.query('SELECT body FROM notes')).rows[0].body.endsWith(db.env.WEB_BROWSER_URL))
    })`
    expect((await main.run(process.execPath, ['-e', use])).stdout).toBe('true')
  })

  test('on an existing server, which is left with no template', async () => {
    const server = await existingServer()
    onTestFinished(server.close)
    const main = await expectOwn({ engine: 'postgres', url: server.url }, 'DATABASE_URL')
    expect(await server.databases()).toEqual([
      expect.stringMatching(/^harness_feature/),
      expect.stringMatching(/^harness_main/),
    ])
    await main.json('sweep', '--all', '--purge')
    expect(await server.databases()).toEqual([])
  })

  test("in a file, such as a link into the builder's worktree", async () => {
    const seeds = { dev: { steps: 'ln -s "$PWD/seeds" "$HARNESS_DATA_DIR/link"', inputs: 'seeds/*' } }
    const main = dataSandbox().repository(notes({ engine: 'sqlite' }, { seeds }))
    await main.worktree('feature').json('up')
    expect((await main.harness('exec', 'sh', '-c', 'readlink "$HARNESS_DATA_DIR/link"')).stdout).toBe(
      join(main.path, 'seeds'),
    )
  })
})

describe('a seed that depends on the time', () => {
  const CLOCK = { 'seeds/two.sql': "INSERT INTO notes VALUES (1, current_timestamp || ' ' || random());" }

  test('is built anew by reset, unlike one that does not', async () => {
    const main = dataSandbox().repository(notes({ engine: 'sqlite' }))
    await main.json('up')
    expect((await main.harness('reset')).stderr).toBe('')
    await main.write(CLOCK).commit().json('reset')
    const first = await noteOf(main)
    expect(await noteOf(main.worktree('other'))).toBe(first)
    await main.json('reset')
    expect(await noteOf(main)).not.toBe(first)
  })

  test.each(['postgres', 'sqlite'])(
    'is not used an hour later on %s, by a process that has kept running',
    async (engine) => {
      onTestFinished(() => void vi.useRealTimers())
      vi.setSystemTime(new Date().setHours(36, 10))
      const project = library.project({ ...notes({ engine }), ...CLOCK })
      const note = async () => (await bodies((await library.database(project)).url))[0]
      const first = await note()
      expect(await note()).toBe(first)
      vi.setSystemTime(Date.now() + 3_600_000)
      expect(await note()).not.toBe(first)
    },
  )

  test('expires at midnight', () => {
    const midnights = [new Date(2030, 5, 2).getTime(), Date.UTC(2030, 5, 2)]
    expect(midnights.map((midnight) => expiryOf(midnight - 60_000))).toEqual(midnights)
  })

  test.each([
    ['CREATE TABLE a (at timestamptz DEFAULT NOW ())', true],
    ['SELECT CURRENT_DATE - 1', true],
    ["SELECT 'tomorrow'::date", true],
    ["SELECT datetime('now', '-1 day')", true],
    ['SELECT unixepoch()', true],
    ['SELECT clock_timestamp()', true],
    ["INSERT INTO known (nowhere) VALUES ('now and then', to_timestamp(0))", false],
  ])('in %s: %s', (sql, expected) => {
    const { path } = library.project({ 'a.sql': sql })
    expect(dependsOnTime(path, [{ kind: 'sql', name: 'a.sql' }])).toBe(expected)
  })
})
