import pg from 'pg'
import { expect, test } from 'vitest'
import { EXTENSIONS, OPEN_EXTENSIONS } from '../../lib/stores/postgres/extensions.ts'
import { eventually } from '../support/processes.ts'
import { project } from '../support/services.ts'
import { dataSandbox } from './support.ts'

test('a stack that waited while another made the shared schema finds it there', async () => {
  const { databaseUrl } = await dataSandbox()
    .repository(project({ database: { engine: 'postgres' }, services: {} }))
    .json('up')
  const [first, second] = [new pg.Client(databaseUrl), new pg.Client(databaseUrl)]
  try {
    await Promise.all([first.connect(), second.connect()])
    // This has the session remember that there is no such schema.
    await second.query(`BEGIN; CREATE SCHEMA IF NOT EXISTS other; SELECT to_regnamespace('${EXTENSIONS}')`)
    await first.query(`BEGIN; ${OPEN_EXTENSIONS}`)
    const waiting = second.query(OPEN_EXTENSIONS)
    await eventually(async () => expect((await first.query('SELECT FROM pg_locks WHERE NOT granted')).rowCount).toBe(1))
    await first.query('COMMIT')
    await expect(waiting).resolves.toBeDefined()
  } finally {
    await Promise.all([first.end(), second.end()])
  }
})
