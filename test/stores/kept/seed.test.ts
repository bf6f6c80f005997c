import { cpSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { ask, project } from '../../support/services.ts'
import { bodies, column, dataSandbox, NOTES, notes } from '../support.ts'

describe('a seed is named only if it ran', () => {
  test('without a database its steps still run, once, and again on a reset', async () => {
    const seeds = { files: { steps: 'date +%N > "$HARNESS_DATA_DIR/seeded"', inputs: 'server.js' }, sql: 'a.sql' }
    const main = dataSandbox().repository({ ...project({ seeds }), 'a.sql': 'SELECT 1;' })
    const file = join((await main.json('up')).runtimeDir, 'data/seeded')
    const first = readFileSync(file, 'utf8')
    writeFileSync(file, 'mine')
    await main.json('down')
    await main.json('up')
    expect(readFileSync(file, 'utf8')).toBe('mine')
    expect(await main.harness('reset', 'sql')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('no database to run it on'),
    })
    await main.json('reset')
    expect(readFileSync(file, 'utf8')).toMatch(new RegExp(`^(?!${first})\\d+`))
  })

  test('a mode that takes the database away leaves the seeding to its backend', async () => {
    const main = dataSandbox().repository({
      ...project(),
      ...notes({ engine: 'sqlite' }, { services: { api: 'node server.js' }, modes: { own: { database: null } } }),
    })
    const { services } = await main.json('up', '--mode', 'own')
    expect((await ask(services.api.url)).env.HARNESS_SEED).toBe('two')
  })

  test('data that was made before the config had seeds has none', async () => {
    const main = dataSandbox().repository(notes({ engine: 'sqlite' }, { seeds: {} }))
    await main.json('up')
    expect((await main.write(notes({ engine: 'sqlite' })).json('up')).seed).toBe(null)
    expect((await main.harness('up', '--seed', 'two')).stderr).toContain('comes from no seed, not two')
    const { seed, databaseUrl } = await main.json('reset')
    expect([seed, await bodies(databaseUrl)]).toEqual(['two', ['one', 'two']])
  })
})

test('a checkout that was restored from a backup is told how to take its old data, and a new worktree is not', async () => {
  const box = dataSandbox()
  const main = box.repository(notes({ engine: 'sqlite' }))
  for (const round of [1, 2]) {
    const linked = main.worktree('linked')
    expect((await linked.harness('up')).stderr, `round ${round}`).not.toContain('new to harness')
    await linked.json('down')
    main.git('worktree', 'remove', linked.path)
  }
  const { id, runtimeDir } = await main.json('up')
  writeFileSync(join(runtimeDir, 'data/upload'), '')
  await main.json('down')
  cpSync(main.path, `${main.path}.backup`, { recursive: true })
  rmSync(main.path, { recursive: true })
  renameSync(`${main.path}.backup`, main.path)
  expect((await main.harness('up')).stderr).toContain(`was at ${main.path}, run harness reset --from ${id}`)
  expect(existsSync(join((await main.json('reset', '--from', id)).runtimeDir, 'data/upload'))).toBe(true)
})

test('a file whose lines end in a bare carriage return is not one long comment', async () => {
  const main = dataSandbox().repository({
    ...notes({ engine: 'sqlite' }),
    'seeds/two.sql': `-- Two notes\r${NOTES['seeds/two.sql']}\r`,
  })
  expect(await bodies((await main.json('up')).databaseUrl)).toEqual(['one', 'two'])
})

test('a private cluster sorts by code point, and still knows upper from lower case', async () => {
  const { databaseUrl } = await dataSandbox()
    .repository(notes({ engine: 'postgres' }))
    .json('up')
  expect(await column(databaseUrl, "SELECT upper(x) FROM unnest('{é,b,Z,a}'::text[]) x ORDER BY x")).toEqual([
    'Z',
    'A',
    'B',
    'É',
  ])
  expect(await column(databaseUrl, 'SELECT DISTINCT datcollate FROM pg_database')).toEqual(['C'])
})
