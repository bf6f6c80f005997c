import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { entriesOf } from '../../../lib/home/paths.ts'
import * as ENGINES from '../../../lib/stores/engines.ts'
import { playground } from '../../support/playground.ts'
import { eventually, isAlive, killKeepers, survivors } from '../../support/processes.ts'
import { keepBlankCluster, repositoryIn } from '../support.ts'
import { CONTRACTS } from './engines.ts'

const SEEDED = ['first', 'last']
const WITH_MINE = [...SEEDED, 'mine']

/** A step that does what the test has written to a file. */
const GATE = 'sh "$SANDBOX/gate"'

/** For each line on stdin, it takes a copy of that seed or resets the first, and answers with a line. */
const WORKER = `
const copies = []
require('node:readline').createInterface(process.stdin).on('line', (line) =>
  (line === 'reset' ? copies[0].reset() : require('worktree-harness').createDatabase({ seed: line }))
    .then((copy) => (copies.push(copy), console.log(copy?.url)), ({ code }) => console.log(code)))`

test('every engine has its contract', () => expect(Object.keys(CONTRACTS).toSorted()).toEqual(Object.keys(ENGINES)))

describe.each(Object.entries(CONTRACTS))('%s', (engine, { migrate, files, steps, add, read, server }) => {
  let box, main
  beforeAll(() => {
    box = playground()
    box.linkPackages()
    const seedWith = (gate) => ({ steps: [steps[0], gate, steps[1]], inputs: 'harness.config.yaml' })
    // No snapshot keeps a seed whose step names the secret.
    const seeds = { shared: seedWith(GATE), own: seedWith(`${GATE} # HARNESS_SECRET`) }
    const config = { database: { engine, migrate }, seeds }
    main = repositoryIn(box, { ...files, 'worker.js': WORKER, 'harness.config.yaml': config })
  })
  beforeEach(() => setGate(''))
  afterAll(async () => {
    keepBlankCluster(box)
    await box.close()
  })

  function setGate(script) {
    rmSync(join(box.dir, 'reached'), { force: true })
    writeFileSync(join(box.dir, 'gate'), script)
  }

  const nothingLeft = (pid) =>
    eventually(() => {
      const outside = (pid && server?.outside?.(pid)) || []
      expect([...survivors(box), ...entriesOf(join(box.home, 'temporary')), ...outside]).toEqual([])
    }, 20)

  /** Kills what `start` starts, between the seed's two steps. */
  async function killInSeed(start) {
    setGate('touch "$SANDBOX/reached"; sleep 600')
    const child = start()
    await eventually(() => expect(existsSync(join(box.dir, 'reached'))).toBe(true), 40)
    child.kill('SIGKILL')
    await child
    setGate('')
  }

  function worker() {
    const child = main.run(process.execPath, ['worker.js'])
    onTestFinished(() => void child.kill('SIGKILL'))
    const lines = child[Symbol.asyncIterator]()
    const ask = async (line) => (child.stdin.write(`${line}\n`), (await lines.next()).value)
    return { child, ask }
  }

  test('a first seed that is killed leaves nothing, and no part of it is used', async () => {
    await killInSeed(() => main.harness('up'))
    await nothingLeft()
    expect(await read((await main.json('up')).databaseUrl)).toEqual(SEEDED)
  })

  test("worktrees share neither data nor a password, and a deleted one's server ends", async () => {
    const other = main.worktree('other')
    const [first, second] = await Promise.all([main.json('up'), other.json('up')])
    await add(first.databaseUrl, 'mine')
    expect([await read(first.databaseUrl), await read(second.databaseUrl)]).toEqual([WITH_MINE, SEEDED])
    const copied = await other.json('reset', '--from', 'main')
    await add(copied.databaseUrl, 'other')
    expect([await read(first.databaseUrl), await read(copied.databaseUrl)]).toEqual([
      WITH_MINE,
      [...WITH_MINE, 'other'],
    ])
    for (const { databaseUrl } of server ? [second, copied] : []) {
      const crossed = Object.assign(new URL(databaseUrl), { port: new URL(first.databaseUrl).port })
      await expect(read(crossed.href)).rejects.toThrow(server.refusal)
    }
    const pids = [copied.supervisorPid, ...(server ? [await server.pidOf(copied)] : [])]
    rmSync(other.path, { recursive: true })
    await eventually(() => expect(pids.filter(isAlive)).toEqual([]), 20)
  })

  test('a reset whose seed fails or is killed loses nothing', async () => {
    const { databaseUrl, supervisorPid } = await main.json('up')
    setGate('exit 1')
    await expect(main.json('reset', 'own')).rejects.toThrow('step-failed')
    await killInSeed(() => main.harness('reset'))
    expect(await main.json('status')).toMatchObject({ state: 'ready', supervisorPid })
    expect(await read(databaseUrl)).toEqual(WITH_MINE)
  })

  const kill = (...pids) => pids.forEach((pid) => pid && process.kill(pid, 'SIGKILL'))
  const ENDINGS = {
    down: () => main.json('down'),
    'KILL to the supervisor': ({ supervisorPid }) => kill(supervisorPid),
    'KILL to the supervisor and the server': ({ supervisorPid }, pid) => kill(pid, supervisorPid),
    'KILL to the supervisor and the guardian, then sweep': ({ supervisorPid }) =>
      killKeepers(supervisorPid).then(() => main.json('sweep')),
  }

  test(
    'what was written just before is kept, and nothing is left, however the stack ends',
    { timeout: 120_000 },
    async () => {
      const written = [...WITH_MINE]
      let stack = await main.json('up')
      for (const [name, end] of Object.entries(ENDINGS)) {
        const pid = await server?.pidOf(stack)
        written.push(`note ${written.length}`)
        await add(stack.databaseUrl, written.at(-1))
        await end(stack, pid)
        await nothingLeft(pid)
        stack = await main.json('up')
        expect(await read(stack.databaseUrl), name).toEqual(written)
      }
      if (server) {
        kill(await server.pidOf(stack))
        await eventually(async () => expect((await main.json('status')).state).toBe('degraded'))
        expect(await read((await main.json('up')).databaseUrl)).toEqual(written)
      }
      expect(await read((await main.json('reset')).databaseUrl)).toEqual(SEEDED)
      await main.json('down', '--purge')
    },
  )

  test("copies are apart, a reset restores only its own, and all end with their worker's SIGKILL", async () => {
    const { child, ask } = worker()
    const [one, other] = [await ask('shared'), await ask('shared')]
    await add(one, 'mine')
    expect(await read(other)).toEqual(SEEDED)
    await add(other, 'mine')
    expect(await ask('reset')).toBe('undefined')
    expect([await read(one), await read(other)]).toEqual([SEEDED, WITH_MINE])

    // The first run of the steps finds that they can have no snapshot, and the second is the copy's own.
    setGate('[ ! -e "$SANDBOX/reached" ]; failed=$?; echo "$DATABASE_URL" > "$SANDBOX/reached"; exit $failed')
    expect(await ask('own')).toBe('step-failed')
    await expect(read(readFileSync(join(box.dir, 'reached'), 'utf8').trim())).rejects.toThrow()
    expect(await read(other)).toEqual(WITH_MINE)

    await killInSeed(() => (child.stdin.write('own\n'), child))
    await nothingLeft()
  })

  if (server) {
    test('a missing server is named, with the way to install it', async () => {
      const PATH = join(box.dir, 'programs')
      mkdirSync(PATH)
      for (const program of ['git', 'sh', 'ps', 'cat'])
        symlinkSync(
          execFileSync('sh', ['-c', `command -v ${program}`], { encoding: 'utf8' }).trim(),
          join(PATH, program),
        )
      const { stderr, exitCode } = await main.harness('up', { env: { PATH, ...server.hidden } })
      expect([exitCode, stderr]).toEqual([1, expect.stringMatching(server.install)])
      await nothingLeft()
    })
  }
})
