import { describe, expect, test, vi } from 'vitest'
import { Connections } from '../../lib/isolation/connections.ts'
import { fixedListener, isOutside } from '../../lib/isolation/listeners.ts'
import { Allowance } from '../../lib/isolation/pace.ts'
import { purposeOf } from '../../lib/isolation/purpose.ts'
import { hasProc } from '../support/macos.ts'
import { sandbox } from '../support/sandbox.ts'

const listening = vi.hoisted(() => new Set([5432, 6379]))
vi.mock('../../lib/process/system/proc-sockets.ts', async (original) => ({
  ...(await original()),
  hasListener: (port) => listening.has(port),
}))

const service = (fields) => ({
  name: 'cache',
  kind: 'command',
  run: 'x',
  port: 'hashed',
  scheme: 'http',
  env: {},
  ...fields,
})
const projectWith = ({ database, ...fields }) => ({
  databases: database ? [database] : [],
  worktree: { root: '/shop' },
  shared: [],
  services: [],
  suites: {},
  env: {},
  fileVariables: {},
  ...fields,
})
/** An environment in which harness has set `own`. */
const given = (own, inherited) => ({ ...inherited, ...own, HARNESS_VARIABLES: Object.keys(own).join() })

const database = { id: 'database', engine: 'postgres', needs: [] }
const OWN = { DATABASE_URL: 'postgres://127.0.0.1:20001/app' }
const USUAL = 'postgres://localhost/app'
const fileVariables = { API_URL: 'http://localhost:3000' }

describe('what a port is to the config', () => {
  test.each([
    ['the usual port of its engine', 5432, { database }, given(OWN), 'replaced'],
    ['the same, when a shell names it', 5432, { database }, given(OWN, { DIRECT_URL: USUAL }), 'replaced'],
    ["the same, as CI's service container", 5432, { database }, given(OWN, { CI: '1', PG_URL: USUAL }), 'unlisted'],
    ['the same in CI, from an env file', 5432, { database }, given({ DIRECT_URL: USUAL }, { CI: '1' }), 'replaced'],
    [
      'the same in CI, in a command',
      5432,
      { database },
      given(OWN, { CI: '1', HARNESS_TEST_TRAIL: 'psql localhost:5432' }),
      'replaced',
    ],
    ['the same, named under env', 5432, { database, env: { OLD: USUAL } }, given({ OLD: USUAL }), 'unlisted'],
    ['the same, listed as shared', 5432, { database, shared: [5432] }, given(OWN), 'shared'],
    ['a url server', 5432, { database: { ...database, url: '${X}' } }, given({ DATABASE_URL: USUAL }), 'shared'],
    [
      'a url server, with no stack',
      5432,
      { database: { ...database, url: '${PG}' }, fileVariables: { PG: USUAL } },
      given({}),
      'shared',
    ],
    [
      'beside a url server',
      5432,
      { database: { ...database, url: 'postgres://localhost:5433' } },
      given({}),
      'replaced',
    ],
    ['an engine that it lacks', 5432, { database: { engine: 'sqlite', needs: [] } }, given({}), 'unlisted'],
    ['a service by its program', 6379, { services: [service({ run: 'exec bin/redis-server' })] }, {}, 'replaced'],
    ['a service by its scheme', 27_017, { services: [service({ scheme: 'mongodb' })] }, {}, 'replaced'],
    [
      'a container by its port',
      6379,
      { services: [service({ kind: 'compose', containerPort: 6379 })] },
      {},
      'replaced',
    ],
    ['a service with no port', 6379, { services: [service({ run: 'redis-server', port: 'none' })] }, {}, 'unlisted'],
    ['an overridden address', 3000, { fileVariables }, given({ API_URL: 'http://127.0.0.1:20002' }), 'replaced'],
    [
      'an address with a reference',
      81,
      { fileVariables: { P: '81', URL: 'http://localhost:${P}' }, fileTemplates: ['URL'] },
      given({}),
      'replaced',
    ],
    ['an unset address', 3000, { fileVariables }, given({}), 'replaced'],
    [
      'a host and a port',
      5433,
      { fileVariables: { DB_HOST: 'localhost', DB_PORT: '5433' } },
      given({ DB_PORT: '1' }),
      'replaced',
    ],
    ['a port alone', 5433, { fileVariables: { DB_PORT: '5433' } }, given({ DB_PORT: '1' }), 'replaced'],
    ['a port that is passed on', 81, { fileVariables: { S3_PORT: '81' } }, given({ S3_PORT: '81' }), 'unknown'],
    ["another machine's port", 81, { fileVariables: { DB_SERVER: 'db.example', DB_PORT: '81' } }, given({}), 'unknown'],
    ["the app's own port", 3000, { fileVariables: { PORT: '3000' }, services: [service()] }, given({}), 'replaced'],
    ['the same, with no service for it', 3000, { fileVariables: { PORT: '3000' } }, given({}), 'unknown'],
    ['an address that is passed on', 3000, { fileVariables }, given(fileVariables), 'unknown'],
    ['an address that only the shell overrides', 3000, { fileVariables }, given({}, { API_URL: 'x' }), 'unknown'],
    ['a model server', 11_434, { database }, given(OWN), 'unknown'],
  ])('%s', (_, port, fields, env, kind) => {
    expect(purposeOf(port, projectWith(fields), env).kind).toBe(kind)
  })
})

test('a connection is judged once, unless it is inbound, to its own server, or a shared daemon has it', async () => {
  vi.stubEnv('HARNESS_HOME', sandbox().home)
  const client = { name: 'api', project: projectWith({ database }), env: given({ ...OWN, DIRECT_URL: USUAL }) }
  const judged = (...looks) => {
    const connections = new Connections({ nonce: 'a', leave: [] }, () => client)
    const ofApi = (socket) => ({ pid: process.pid, group: 'api', port: 50_000, lineage: [], ...socket })
    return looks.reduce((last, look) => last.then(() => connections.judge(look.map(ofApi))), Promise.resolve())
  }
  expect(await judged([{ peer: 5432 }, { peer: 5432, port: 50_001 }, { peer: 6379 }])).toMatchObject([
    { port: 5432, isFault: true, hint: expect.stringContaining('DIRECT_URL leads there') },
    { port: 6379, isFault: false, message: expect.stringContaining('the usual port of Redis') },
  ])
  expect(await judged([{ peer: 5432 }], [{ peer: 5432 }])).toEqual([])
  expect(await judged([{ port: 3000 }, { port: 3000, peer: 5432 }])).toEqual([])
  expect(await judged([{ port: 5432 }], [{ peer: 5432 }])).toEqual([])
  expect(await judged([{ port: 5432, peer: 50_000 }, { peer: 5432 }])).toEqual([])
  expect(await judged([{ peer: 5432, group: undefined }])).toEqual([])

  const ended = (command) => [{ peer: 5432, lineage: [{ pid: 2 ** 30, command }] }]
  expect(await judged(ended('node /shop/node_modules/.bin/harness status --all'))).toEqual([])
  if (hasProc) {
    expect(await judged(ended('psql'))).toMatchObject([{ message: expect.stringContaining('from psql (pid') }])
    // A server that has ended may have been the run's own.
    listening.clear()
    expect(await judged([{ peer: 5432 }])).toEqual([])
  }
  vi.unstubAllEnvs()
})

test("a listener is named outside the stack's ports, and in the random range only if it is spelled out", () => {
  const project = projectWith({ shared: [3035], fileVariables: { HMR_PORT: '45000' } })
  const ports = { blocks: [20_000], numbers: { web: 3000 } }
  const outside = [20_009, 20_010, 3000, 3035, 3036, 9229, 5678].filter((port) => isOutside(port, project, ports))
  expect(outside).toEqual([20_010, 3036])
  const isFixed = (port, fields) =>
    Boolean(fixedListener({ pid: 1, port }, 'helper --port 46000', service(fields), project))
  expect([3036, 45_000, 46_000, 47_000].map((port) => isFixed(port))).toEqual([true, true, false, false])
  expect([isFixed(46_000, { port: 'none' }), isFixed(47_000, { run: 'x -p 47000' })]).toEqual([true, true])
})

test('an allowance runs out, and saves no more than its pace lets it', async () => {
  const allowance = new Allowance()
  expect([allowance.isLeft({ share: 0, savings: 1e6 }), allowance.isLeft({ share: 0, savings: 0.001 })]).toEqual([
    true,
    true,
  ])
  await allowance.spend(async () => Array.from({ length: 1e5 }, String))
  expect([allowance.isLeft({ share: 0, savings: 1e6 }), allowance.isLeft({ share: 1e9, savings: 1 })]).toEqual([
    false,
    true,
  ])
})
