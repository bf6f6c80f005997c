import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { bodies, dataSandbox, notes } from '../support.ts'

describe('snapshots', () => {
  const COUNT = 'echo >> "$SANDBOX/builds"'
  const builds = (box) => (existsSync(join(box.dir, 'builds')) ? readFileSync(join(box.dir, 'builds')).length : 0)
  const counted = (seed) => ({ seeds: { two: { steps: ['seeds/two.sql', COUNT], inputs: 'data/*', ...seed } } })

  test('ten worktrees at once share one build, and a changed input or migration makes another', async () => {
    const box = dataSandbox()
    const main = box.repository({ ...notes({ engine: 'sqlite' }, counted()), 'data/a': '1' })
    const all = Array.from({ length: 10 }, (_, index) => main.worktree(`w${index}`))
    for (const { databaseUrl } of await Promise.all(all.map((checkout) => checkout.json('up')))) {
      expect(await bodies(databaseUrl)).toEqual(['one', 'two'])
    }
    expect(builds(box)).toBe(1)
    await main.write({ 'data/a': '2' }).json('reset')
    expect(builds(box)).toBe(2)
    const changed = await main.write({ 'migrations/2.sql': "INSERT INTO notes VALUES (0, 'new');" }).json('reset')
    expect(await bodies(changed.databaseUrl)).toEqual(['new', 'one', 'two'])
  })

  test("a step's variables are inputs: the env file, and what env takes from the shell", async () => {
    const steps = 'echo $PLAN $REGION > "$HARNESS_DATA_DIR/seen"'
    const config = { envFile: '.env', env: { REGION: '${WHERE}' } }
    const main = dataSandbox().repository({
      ...notes({ engine: 'sqlite' }, { ...config, seeds: { one: { steps, inputs: 'seeds/*' } } }),
      '.env': 'PLAN=free',
    })
    const seen = async (where) => {
      const { stdout } = await main.harness('reset', '--json', { env: { WHERE: where } })
      return readFileSync(join(JSON.parse(stdout).runtimeDir, 'data/seen'), 'utf8').trim()
    }
    expect(await seen('eu')).toBe('free eu')
    main.write({ '.env': 'PLAN=paid' })
    expect(await seen('eu')).toBe('paid eu')
    expect(await seen('us')).toBe('paid us')
  })

  test.each([{ inputs: undefined }, { inputs: 'typo/*' }, { cache: false }])(
    'with %o, each command builds its own',
    async (seed) => {
      const box = dataSandbox()
      const main = box.repository({ ...notes({ engine: 'sqlite' }, counted(seed)), 'data/a': '1' })
      await main.json('up')
      await main.json('up')
      await main.json('reset')
      expect(builds(box)).toBe(2)
      expect(readdirSync(join(box.home, 'temporary'))).toEqual([])
    },
  )
})
