import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { bodies, libraryBox, notes } from '../stores/support.ts'
import { eventually, survivors } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'

const library = libraryBox()

test('a finished or killed process leaves nothing, and its stacks and databases share one cluster', async () => {
  const box = sandbox()
  box.linkPackages()
  const main = box.repository({
    ...notes({ engine: 'postgres' }),
    'use.mjs': `import { createDatabase, startStack } from 'worktree-harness'
      const urls = [(await startStack()).databaseUrl]
      for (let count = 0; count < 3; count++) urls.push((await createDatabase()).url)
      console.log(JSON.stringify(urls))
      if (process.argv[2]) process.kill(process.pid, 'SIGKILL')`,
  })
  for (const args of [[], ['kill']]) {
    const urls = JSON.parse((await main.run(process.execPath, ['use.mjs', ...args])).stdout).map((url) => new URL(url))
    expect(new Set(urls.map(({ port }) => port)).size).toBe(1)
    expect(new Set(urls.map(({ pathname }) => pathname)).size).toBe(4)
    await eventually(() => expect([...survivors(box), ...readdirSync(join(box.home, 'temporary'))]).toEqual([]))
  }
})

test('a spare is never stale, and old snapshots make way', async () => {
  const project = library.project(notes({ engine: 'sqlite' }))
  for (let round = 0; round < 15; round++) {
    project.write({ 'seeds/two.sql': `INSERT INTO notes VALUES (1, '${round}');` })
    expect(await bodies((await library.database(project)).url)).toEqual([String(round)])
  }
  const [store] = readdirSync(join(library.home, 'snapshots'))
  expect(readdirSync(join(library.home, 'snapshots', store)).filter((name) => !name.includes('.'))).toHaveLength(12)
  project.write(notes({ engine: 'sqlite' }, { seeds: { other: null } }))
  expect(await bodies((await library.database(project)).url)).toEqual([])
})

test('misuse is explained', async () => {
  const project = library.project(notes({ engine: 'sqlite' }))
  await expect(library.database(project, { seed: 'tow' })).rejects.toMatchObject({ code: 'usage', hint: /two/ })
  await expect(library.database(library.project({ 'harness.config.yaml': { name: 'a' } }))).rejects.toThrow(
    'has no database',
  )
  const db = await library.database(project)
  await Promise.all([db.reset(), db.drop(), db.drop()])
  await expect(db.reset()).rejects.toThrow('has been dropped')
})
