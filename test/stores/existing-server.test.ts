import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { eventually } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { column, connected, existingServer, notes } from './support.ts'

needs('psql', 'command -v psql')

let server
beforeAll(async () => {
  server = await existingServer()
})
afterAll(() => server.close())

const everything = () =>
  column(
    server.url,
    'SELECT datname FROM pg_database UNION SELECT rolname FROM pg_roles UNION SELECT nspname FROM pg_namespace ORDER BY 1',
  )

test('a session that joins a snapshot while it is built blocks no copy', async () => {
  const joined = 'SELECT 1 / (count(*) - 1) FROM pg_stat_activity WHERE datname = current_database()'
  const main = sandbox().repository(
    notes(
      { engine: 'postgres', url: server.url },
      { seeds: { slow: { steps: `until psql -c "${joined}"; do :; done`, inputs: 'seeds/*' } } },
    ),
  )
  const starting = main.json('up')
  await eventually(async () => expect(await server.databases()).toHaveLength(1))
  const scheduler = await connected(new URL(`/${(await server.databases())[0]}`, server.url).href)
  expect((await starting).state).toBe('ready')
  await expect(scheduler.query('SELECT')).rejects.toThrow()
})

describe('what a runner derives from our name', () => {
  const create = (...statements) =>
    ['psql -v ON_ERROR_STOP=1', ...statements.map((each) => `-c "CREATE ${each}"`)].join(' ')

  test.each([
    [
      'database',
      create(
        'DATABASE ${PGDATABASE}_0',
        'DATABASE test_$PGDATABASE IS_TEMPLATE true',
        'DATABASE \\"$PGDATABASE-my worker\\"',
        'ROLE ${PGDATABASE}_reader',
      ),
    ],
    ['schema', create('SCHEMA ${DATABASE_SCHEMA}_0', 'DATABASE test_$DATABASE_SCHEMA')],
  ])("goes with a test run's %s", async (isolation, command) => {
    const before = await everything()
    const main = sandbox().repository(notes({ engine: 'postgres', url: server.url, isolation }, { test: command }))
    expect((await main.harness('test')).exitCode).toBe(0)
    await eventually(async () =>
      expect((await everything()).filter((name) => !name.startsWith('harness_seed'))).toEqual(before),
    )
  })

  test("goes with a worktree's data, unless it may be a person's backup", async () => {
    const main = sandbox().repository(notes({ engine: 'postgres', url: server.url }))
    const name = new URL((await main.json('up')).databaseUrl).pathname.slice(1)
    const backups = [`${name}_20240131`, `${name}_backup`]
    for (const each of [`test_${name}`, `test_${name}_gw1`, `${name}-0`, `${name}_test_12`, ...backups])
      await column(server.url, `CREATE DATABASE "${each}"`)
    await main.json('down', '--purge')
    expect((await everything()).filter((each) => each.includes(name))).toEqual(backups)
  })
})

test("a server with no connection left isn't said to be down", async () => {
  await column(server.url, "CREATE ROLE limited LOGIN CONNECTION LIMIT 0 PASSWORD 'limited'")
  const url = server.url.replace(/\/\/.*@/, '//limited:limited@')
  const { stderr } = await sandbox()
    .repository(notes({ engine: 'postgres', url }))
    .harness('up')
  expect(stderr).toContain('too many connections')
  expect(stderr).toContain('end the pools')
})
