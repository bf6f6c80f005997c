import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { loadProject } from '../../lib/config/load.ts'
import { findWorktree } from '../../lib/worktree/worktree.ts'
import { root, sandbox } from '../support/sandbox.ts'

function load(files, mode) {
  const box = sandbox()
  vi.stubEnv('HARNESS_HOME', box.home)
  return loadProject(findWorktree(box.repository(files).path), mode)
}

const json = '{ "services": { "api": "serve" } }'

test.each([
  ['harness.config.yaml', '\uFEFF\r\nservices:  \r\n  api: serve\r\n'],
  ['harness.config.yml', 'services: { api: { run: serve } }'],
  ['harness.config.json', `\uFEFF${json}`],
  ['harness.config.ts', `import type { Config } from 'worktree-harness'\nexport default ${json} satisfies Config`],
  ['harness.config.mts', `const config: object = ${json}\nexport default config`],
  ['harness.config.js', `module.exports = ${json}`],
  ['harness.config.mjs', `export default await ${json}`],
  ['harness.config.cjs', `module.exports = ${json}`],
  ['.harnessrc', 'services: { api: serve }'],
  ['.harnessrc.json', json],
  ['package.json', `\uFEFF{ "harness": ${json} }`],
])('reads %s', async (file, text) => {
  expect(await load({ [file]: text })).toMatchObject({ file, services: [{ name: 'api', run: 'serve' }] })
})

test.each([
  ['servics: {}', 'servics is not a known key', 'Did you mean services?'],
  ['services: { api: { run: x, redy: {} } }', 'services.api.redy is not a known key', 'Did you mean ready?'],
  [
    'services: { api: { run: x, restart: onfailure } }',
    'services.api.restart can\'t be "onfailure"',
    'Did you mean on-failure?',
  ],
  ['database: { engin: postgres }', 'database.engin is not a known key', 'Did you mean engine?'],
  ['database: {}', 'database.engine is missing'],
  ['test: { stack: frsh }', 'test.stack can\'t be "frsh"', 'Did you mean fresh?'],
  ['services: { api: { run: x, port: 70000 } }', 'services.api.port must be a port from 1 to 65535, not 70000'],
  ['services: { api: { run: x, ready: { timeout: 5s } } }', 'ready.timeout must be a number of seconds, not "5s"'],
  ['services: { api: { run: x, ready: { log: "(" } } }', 'ready.log must be a valid regular expression'],
  ['services: { api: { run: x, ready: { log: a, http: / } } }', 'services.api.ready has both'],
  ['services: { api: { run: x, static: y } }', 'services.api has both run and static'],
  ['services: { api: {} }', 'services.api has nothing to start'],
  ['services: [api]', 'services must be a map, not a list'],
  ['services: { ../api: x }', 'must be a name'],
  ['setup: [ok, { run: x, input: y }]', 'setup[1].input is not a known key', 'Did you mean inputs?'],
  [
    'services: { api: x, web: { run: x, needs: [apl] } }',
    'services.web.needs names apl, which is not a service',
    'Did you mean api?',
  ],
  ['services: { a: { run: x, needs: [b] }, b: { run: x, needs: [a] } }', 'dependency cycle: a → b → a'],
  ['services: { my-api: x, my_api: x }', 'services.my_api clashes with services.my-api over MY_API_PORT'],
  ['services: { api: { run: x, ports: [debug] }, api-debug: x }', 'over API_DEBUG_PORT'],
  ['services: { a: { run: x, port: 3000 }, b: { run: x, port: 3000 } }', 'over port 3000'],
  ['services: { web: { proxy: { /api: api } } }', 'services.web.proxy names api'],
  ['env: { DATABASE_URL: "postgres://localhost/shop" }', 'env.DATABASE_URL is fixed'],
  ['name:\u00A0shop\nenv:\n  A: b', "can't be read", 'Replace its no-break spaces with plain ones'],
  ['database: { engine: sqlite }\nenv: { DATABASE_URL: "file:${FROM_DOTENV}" }', 'env.DATABASE_URL is fixed'],
  ['just words', 'the config must be a map'],
  ['services:\n\tapi: x', "harness.config.yaml can't be read"],
  [Buffer.from('\uFEFFname: shop', 'utf16le'), 'is not UTF-8 text'],
])('refuses %s', async (text, message, hint = expect.any(String)) => {
  const error = await load({ 'harness.config.yaml': text }).catch((error) => error)
  expect(error.message).toContain('harness.config.yaml')
  expect(error.message).toContain(message)
  expect([error.code, error.hint]).toEqual(['config', hint])
})

test('a mode replaces keys, and services whole', async () => {
  const config = {
    env: { A: 1 },
    database: { engine: 'sqlite' },
    services: { api: { run: 'local', env: { B: 2 } }, web: 'web', gone: 'gone' },
    modes: { docker: { env: { C: 3 }, database: null, services: { api: { run: 'other' }, gone: null } } },
  }
  const project = await load({ 'harness.config.json': config }, 'docker')
  expect([project.env, project.databases]).toEqual([{ C: '3' }, []])
  expect(project.services.map(({ name, run, env }) => [name, run, env])).toEqual([
    ['api', 'other', {}],
    ['web', 'web', {}],
  ])
  await expect(load({ 'harness.config.json': config }, 'dokcer')).rejects.toMatchObject({
    hint: 'Did you mean docker?',
  })
})

test('a syntax error gives its reason and its line', async () => {
  const { message, detail } = await load({ 'harness.config.json': '{\n  "name": "shop",\n}' }).catch((error) => error)
  expect(message).toMatch(/^harness.config.json can't be read: Expected double-quoted property name/)
  // From Node 22 on, the reason itself has the line.
  expect([message, ...detail].join('\n')).toMatch(/> 3 \| }|line 3/)
})

test('a Procfile line that is not a process is named', async () => {
  await expect(load({ Procfile: 'web: a\nworker b' })).rejects.toThrow('Procfile: line 2 is not a process')
})

test('the JSON Schema comes from the same source', () => {
  const { properties, additionalProperties } = JSON.parse(readFileSync(join(root, 'dist/schema.json'), 'utf8'))
  expect(additionalProperties).toBe(false)
  expect(properties.services.additionalProperties.anyOf[1].properties.restart.enum).toEqual(['never', 'on-failure'])
})

test("cosmiconfig's own settings in the current folder are never read", async () => {
  const main = sandbox().repository({
    'harness.config.yaml': 'env: { FOUND: "yes" }\ntest: echo $FOUND',
    'package.json': '\uFEFF{}',
    '.config/config.js': 'process.exit(9)',
  })
  expect(await main.harness('test')).toMatchObject({ exitCode: 0 })
})
