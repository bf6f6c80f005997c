import { readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { globSync } from 'tinyglobby'
import { afterAll, describe, expect, onTestFinished, test } from 'vitest'
import { bodies, column, existingServer, notes } from '../stores/support.ts'
import { buildFirstRelease, FIRST_RELEASE } from '../support/first-release.ts'
import { needs } from '../support/needs.ts'
import { playground } from '../support/playground.ts'
import { eventually, isAlive, killKeepers, survivors } from '../support/processes.ts'
import { root, sandbox } from '../support/sandbox.ts'
import { ask, project, stranger } from '../support/services.ts'

needs("this repository's history", `git -C '${root}' cat-file -e ${FIRST_RELEASE}`)

const build = playground()
let oldBin
afterAll(build.close)

/** The JSON answer of the first release. */
async function old(checkout, ...args) {
  const bin = await (oldBin ??= buildFirstRelease(build.dir))
  const { stdout, stderr } = await checkout.run(process.execPath, [bin, ...args, '--json'])
  return JSON.parse(stdout || JSON.stringify({ error: stderr }))
}

const MARK = "UPDATE notes SET body = body || '!';"
const COUNT = (name) => `echo >> "$SANDBOX/${name}"`
const count = (box, name) => readFileSync(join(box.dir, name)).length

function shop(database) {
  const { ports, services } = project()['harness.config.yaml']
  const migrate = ['migrations/*.sql', COUNT('migrated')]
  const config = {
    ports,
    services,
    envFile: '.env',
    setup: { run: COUNT('set-up'), inputs: 'server.js' },
    test: 'true',
  }
  return {
    ...project(),
    ...notes({ ...database, migrate, inputs: 'seeds/*' }, config),
    '.env': 'API_KEY=hush-hush-hush',
    'cart.test.js': 'one',
  }
}

describe.each([
  [{ engine: 'postgres' }, 'stopped'],
  [{ engine: 'postgres' }, 'running'],
  [{ engine: 'postgres', isolation: 'schema' }, 'stopped'],
  [{ engine: 'postgres', url: true }, 'running'],
  [{ engine: 'sqlite', name: 'my shop' }, 'stopped'],
  [{ engine: 'sqlite' }, 'running'],
])('what the first release stored, with %o and its stack %s', (database, state) => {
  test('opens whole', { timeout: 120_000 }, async () => {
    const server = database.url && (await existingServer())
    if (server) onTestFinished(server.close)
    const box = sandbox()
    const main = box.repository(shop({ ...database, url: server?.url }))
    // A stack that has moved has only its record to say where it was.
    await stranger((await old(main, 'ports')).first)
    await old(main, 'approve', '--yes')
    await old(main, 'up', '--seed', 'empty')
    await column((await old(main, 'status')).databaseUrl, "INSERT INTO notes VALUES (1, 'mine')")
    const before = await old(main.write({ 'migrations/2.sql': MARK }), 'up')
    const variables = await old(main, 'env')
    writeFileSync(join(variables.HARNESS_DATA_DIR, 'upload'), 'kept')
    const runs = ['migrated', 'set-up'].map((name) => count(box, name))

    const { HARNESS_VARIABLES: _, ...values } = variables
    if (state === 'stopped') await old(main, 'down')
    else {
      expect(await main.json('status')).toMatchObject(before)
      expect(await main.json('env')).toMatchObject(values)
    }
    const { ports, databaseUrl, browserUrl, runtimeDir } = before
    const after = await main.json('up')
    expect(after).toMatchObject({
      state: 'ready',
      seed: 'empty',
      dataDifferences: null,
      ports,
      databaseUrl,
      browserUrl,
      runtimeDir,
    })
    expect(ports.moved).toBe(true)
    expect(isAlive(before.supervisorPid)).toBe(false)
    expect((await ask(after.services.api.url)).env).toMatchObject(values)
    expect(await bodies(databaseUrl)).toEqual(['mine!'])
    expect(readFileSync(join(variables.HARNESS_DATA_DIR, 'upload'), 'utf8')).toBe('kept')
    expect(['migrated', 'set-up'].map((name) => count(box, name))).toEqual(runs)
    expect(await main.harness('approve', '--check')).toMatchObject({ exitCode: 0 })
    expect(await main.write({ 'cart.test.js': 'two' }).harness('approve', '--check')).toMatchObject({ exitCode: 1 })

    renameSync(join(main.path, 'migrations/2.sql'), join(main.path, 'migrations/3.sql'))
    await main.write({ 'migrations/4.sql': MARK.replace('!', '?') }).json('up')
    expect(await bodies(databaseUrl)).toEqual(['mine!?'])
    await main.json('sweep', '--all', '--purge')
    await eventually(() => expect(survivors(box)).toEqual([]))
    if (server) expect(await server.databases()).toEqual([])
  })
})

test(
  "the first release, in another worktree, neither harms this version's state nor meets its stacks",
  { timeout: 120_000 },
  async () => {
    const box = sandbox()
    box.linkPackages()
    const main = box.repository(shop({ engine: 'postgres' }))
    const [stopped, crashed, tested, earlier] = ['stopped', 'crashed', 'tested', 'earlier'].map((name) =>
      main.worktree(name),
    )
    const stacks = []
    for (const checkout of [main, stopped, crashed]) {
      stacks.push(await checkout.json('up'))
      await column(stacks.at(-1).databaseUrl, "INSERT INTO notes VALUES (3, 'mine')")
    }
    await stopped.json('down')
    await tested.json('test')
    const script =
      "require('worktree-harness').createDatabase().then(({ url }) => { console.log(url); setInterval(() => {}, 1000) })"
    const holder = main.run(process.execPath, ['-e', script])
    const { value: heldUrl } = await holder[Symbol.asyncIterator]().next()
    const records = () =>
      globSync(['stacks/{main,stopped,tested}-*/**/*.json', 'snapshots/**/*.json'], { cwd: box.home }).toSorted()
    const before = records()
    await killKeepers(stacks[2].supervisorPid)

    expect((await old(earlier, 'up')).state).toBe('ready')
    expect(await old(earlier, 'sweep')).toHaveProperty('swept')
    expect(records()).toEqual(expect.arrayContaining(before))
    expect(await main.json('status')).toEqual(stacks[0])
    expect(await bodies(heldUrl)).toEqual(['one', 'two'])
    expect((await tested.json('test', '--last')).verdict).toBe('passed')
    for (const checkout of [main, stopped, crashed]) {
      expect(await bodies((await checkout.json('up')).databaseUrl)).toEqual(['one', 'two', 'mine'])
    }

    await main.json('sweep')
    expect((await old(earlier, 'status')).state).toBe('ready')
    expect(await main.json('status', '--all')).toContainEqual(
      expect.objectContaining({ worktree: 'earlier', state: 'ready' }),
    )
    holder.kill('SIGKILL')
  },
)
