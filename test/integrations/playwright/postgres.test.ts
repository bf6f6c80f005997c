import { expect, test } from 'vitest'
import { browserProject } from '../../support/browser.ts'
import { needs } from '../../support/needs.ts'
import { PLAYWRIGHT, playwright, specs } from './specs.ts'

needs('Postgres', 'command -v initdb || ls /usr/lib/postgresql/*/bin/initdb')

test.each(['playwright test', 'harness test'])(
  "under %s, a slow snapshot costs no test its time, each gets new databases, and a killed worker's retry goes on",
  async (command) => {
    const { repository, nothingLeft } = browserProject({
      packages: ['@playwright/test', 'pg'],
      config: {
        database: { engine: 'postgres' },
        databases: { jobs: { engine: 'postgres' } },
        seeds: { populated: 'seed.sql' },
        test: { run: `node ${PLAYWRIGHT} test`, stack: 'none' },
      },
      files: {
        'seed.sql': 'create table visits (id serial); insert into visits default values; select pg_sleep(1.2);',
        ...specs(
          `import pg from 'pg'
          test.use({ fresh: true })
          for (const turn of [1, 2, 3]) test('turn ' + turn, async ({ stack }, { retry }) => {
            test.setTimeout(20_000)
            const client = new pg.Client(stack.databaseUrl)
            await client.connect()
            expect((await client.query('insert into visits default values returning id')).rows).toEqual([{ id: 2 }])
            await client.end()
            const jobs = new pg.Client(stack.databases.jobs)
            await jobs.connect()
            await jobs.query('create table visits ()')
            await jobs.end()
            if (turn === 2 && retry === 0) process.kill(process.pid, 'SIGKILL')
          })`,
          { timeout: 1000, retries: 1 },
        ),
      },
    })
    const { exitCode, stdout } = await (command === 'harness test'
      ? repository.harness('test')
      : playwright(repository))
    expect([exitCode, stdout]).toEqual([0, expect.stringContaining('1 flaky')])
    await nothingLeft()
  },
)
