import { readFileSync, statSync, symlinkSync } from 'node:fs'
import { globSync } from 'tinyglobby'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { installPacked } from '../support/packed.ts'
import { playground, root } from '../support/playground.ts'
import { eventually, survivors } from '../support/processes.ts'

const install = playground()
let packageDir
let bytes
beforeAll(async () => {
  packageDir = await installPacked(install.dir)
  const files = globSync('node_modules/**', { cwd: install.dir, absolute: true, dot: true })
  bytes = files.reduce((sum, file) => sum + statSync(file).blocks * 512, 0)
  for (const peer of ['@playwright', 'vitest'])
    symlinkSync(`${root}/node_modules/${peer}`, `${install.dir}/node_modules/${peer}`)
}, 180_000)
afterAll(install.close)

test("a user's project gains few packages, none of them bundled, and the licences of those that are", () => {
  const { packages } = JSON.parse(readFileSync(`${install.dir}/package-lock.json`, 'utf8'))
  const installed = Object.keys(packages).flatMap((path) => path.split('node_modules/').slice(1).slice(-1))
  expect(installed.length).toBeLessThanOrEqual(12)
  expect(bytes).toBeLessThanOrEqual(15e6)
  const licences = readFileSync(`${packageDir}/dist/vendor/LICENSES.txt`, 'utf8')
  const bundled = [...licences.matchAll(/^## (\S+) \d.* \(/gm)].map(([, name]) => name)
  expect(bundled).toEqual(expect.arrayContaining(['chalk', 'cosmiconfig', 'execa', 'proper-lockfile', 'simple-git']))
  expect(installed.filter((name) => bundled.includes(name))).toEqual([])
})

const API = `require('node:http').createServer((_, response) => {
  const redis = require('node:net').connect(process.env.REDIS_PORT, '127.0.0.1')
  redis.write('INCR visits\\r\\n')
  redis.once('data', (visits) => response.end('NAME' + visits))
}).listen(process.env.PORT, process.env.HOST)`

describe('the packed package', () => {
  needs('redis-server', 'command -v redis-server')

  test('runs Vite, an API and Redis in three worktrees at once, and sweeps them away', async ({ onTestFinished }) => {
    const box = playground(packageDir)
    onTestFinished(box.close)
    const main = box.repository({
      'harness.config.ts': `import type { Config } from 'worktree-harness'
        export default {
          services: {
            redis: { run: 'redis-server --port $PORT --bind 127.0.0.1 --dir "$HARNESS_DATA_DIR"', scheme: 'redis' },
            api: { run: 'node api.js', needs: ['redis'] },
            web: '${root}/node_modules/.bin/vite --port $PORT --strictPort',
          },
        } satisfies Config`,
    })
    const names = ['one', 'two', 'three']
    const checkouts = names.map((name) =>
      main.worktree(name).write({ 'api.js': API.replace('NAME', name), 'index.html': `<h1>${name}</h1>` }),
    )
    const stacks = await Promise.all(checkouts.map((checkout) => checkout.json('up')))
    for (const [index, { services }] of stacks.entries()) {
      expect(await (await fetch(services.api.url)).text()).toBe(`${names[index]}:1\r\n`)
      expect(await (await fetch(services.web.url)).text()).toContain(`<h1>${names[index]}</h1>`)
    }
    expect((await main.json('sweep', '--all')).swept).toHaveLength(3)
    await eventually(() => expect(survivors(box)).toEqual([]))
  })
})

test.each(['mts', 'cts'])('every export loads, and has types, from a .%s file', async (extension) => {
  const app = install.at(install.dir).write({
    [`use.${extension}`]: `import { createDatabase, startStack, withDatabase, type Config } from 'worktree-harness'
        import { launch } from 'worktree-harness/launcher'
        import { expect, test } from 'worktree-harness/playwright'
        import { harness } from 'worktree-harness/vitest'
        // @ts-expect-error
        export const wrong: Config = { services: { api: { restart: 'sometimes' } } }
        // @ts-expect-error
        export const typed = () => withDatabase({}, (client) => client.qurey('SELECT'))
        export const url = async (): Promise<string> => (await startStack()).webUrl
        console.log([createDatabase, startStack, withDatabase, launch, expect, test, harness].map((value) => typeof value).join())`,
  })
  const flags = '--strict --module nodenext --target es2022 --types node'.split(' ')
  expect(await app.run(`${root}/node_modules/.bin/tsc`, [...flags, `use.${extension}`])).toMatchObject({
    stdout: '',
    exitCode: 0,
  })
  const { stdout } = await app.run('node', [`use.${extension.replace('t', 'j')}`], { reject: true })
  expect(stdout).toBe(Array(7).fill('function').join())
})
