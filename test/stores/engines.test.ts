import { appendFileSync, cpSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { dirname, join, normalize } from 'node:path'
import { globSync } from 'tinyglobby'
import { expect, onTestFinished, test } from 'vitest'
import * as ENGINES from '../../lib/stores/engines.ts'
import { playground } from '../support/playground.ts'
import { root, sandbox } from '../support/sandbox.ts'
import { ask, project } from '../support/services.ts'

/** A database that is a text file, to which each `.sql` step is appended. */
const ENGINE = {
  'lib/stores/lines/engine.ts': `
    export const lines = {
      keys: [], variables: ['DATABASE_URL'], nowhere: 'lines:/dev/null', files: { sql: true }, signs: { names: ['lines'] },
      hasOwnServer: () => false, placeOf: () => 'a text file', load: async () => (await import('./store.ts')).store,
    }`,
  'lib/stores/lines/store.ts': `
    import { appendFileSync, copyFileSync, existsSync, readFileSync } from 'node:fs'
    import { readSqlFile } from '../steps/sql-file.ts'

    const addressIn = (dir) => ({ url: 'lines:' + dir + '/lines', file: dir + '/lines' })
    const builder = { version: ['lines'], build: ({ dir, seed }) => seed(addressIn(dir)).then(() => ({})) }
    const copy = async ({ runtimeDir }, { dir }) => {
      copyFileSync(addressIn(dir).file, addressIn(runtimeDir).file)
      return addressIn(runtimeDir)
    }

    export const store = {
      copy,
      variablesOf: ({ url }) => ({ DATABASE_URL: url }),
      builderOf: async () => builder,
      runStep: async ({ project }, { name }, { address }) =>
        appendFileSync(address.file, readSqlFile(project.worktree.root, name).text),
      keeperOf: async () => ({
        create: (...args) => copy(...args).then(() => ({ details: {}, stage: 'seeded' })),
        exists: async ({ runtimeDir }) => existsSync(addressIn(runtimeDir).file),
        locate: async ({ runtimeDir }) => ({ address: addressIn(runtimeDir) }),
      }),
      resetterOf: async (_, { file }) => ({ run: () => copyFileSync(file + '.seed', file), close() {} }),
      complete: async (_, address) => (copyFileSync(address.file, address.file + '.seed'), address),
      withClient: ({ file }, work) => work({ read: () => readFileSync(file, 'utf8'), add: (text) => appendFileSync(file, text) }),
    }`,
}

test('a new engine is one folder and one line', { timeout: 120_000 }, async () => {
  const fork = sandbox()
  for (const part of ['bin', 'lib', 'scripts', 'templates', 'package.json'])
    cpSync(join(root, part), join(fork.dir, part), { recursive: true })
  symlinkSync(join(root, 'node_modules'), join(fork.dir, 'node_modules'))
  appendFileSync(join(fork.dir, 'lib/stores/engines.ts'), "export { lines } from './lines/engine.ts'\n")
  await fork.at(fork.dir).write(ENGINE).run('node_modules/.bin/jiti', ['scripts/build.ts'], { reject: true })

  const box = playground(fork.dir)
  onTestFinished(box.close)
  box.linkPackages()
  const main = box.repository({
    ...project({
      database: { engine: 'lines', migrate: 'migrations/*.sql' },
      seeds: { some: 'seed.sql' },
      test: 'cp "${DATABASE_URL#lines:}" seen',
    }),
    'migrations/1.sql': 'one ',
    'seed.sql': 'seed ',
    'use.js': `require('worktree-harness').withDatabase({}, async (client, db) => {
      client.add('written ')
      console.log(client.read())
      await db.reset()
      console.log(client.read())
    })`,
  })
  const contentOf = ({ databaseUrl }) => readFileSync(databaseUrl.slice('lines:'.length), 'utf8')
  const first = await main.json('up')
  expect((await ask(first.services.api.url)).env.DATABASE_URL).toBe(first.databaseUrl)
  expect(contentOf(first)).toBe('one seed ')
  expect(contentOf(await main.write({ 'migrations/2.sql': 'two ' }).json('up'))).toBe('one seed two ')
  expect(contentOf(await main.json('reset'))).toBe('one two seed ')
  await main.json('test')
  expect(readFileSync(join(main.path, 'seen'), 'utf8')).toBe('one two seed ')
  expect((await main.run(process.execPath, ['use.js'])).stdout).toBe('one two seed written \none two seed ')
  const rails = box.repository({ 'bin/rails': '', 'config/database.yml': 'adapter: lines' }, 'rails')
  expect((await rails.harness('init')).stdout).toContain('Rails on lines')
  expect(readFileSync(join(fork.dir, 'dist/schema.json'), 'utf8')).toContain('"lines"')
})

test.each(Object.keys(ENGINES))('only the list of engines imports from the folder of %s', (engine) => {
  const folder = `lib/stores/${engine}/`
  expect(readdirSync(join(root, folder))).toContain('engine.ts')
  const importers = globSync('lib/**/*ts', { cwd: root, ignore: `${folder}**` }).filter((file) =>
    [...readFileSync(join(root, file), 'utf8').matchAll(/(?:from |import\()'(\.[^']+)'/g)].some(([, path]) =>
      normalize(join(dirname(file), path)).startsWith(folder),
    ),
  )
  expect(importers).toEqual(['lib/stores/engines.ts'])
})

/** The list itself, and lists of what apps use, engines or not: servers, programs, stock servers and job queues. */
const LISTS = [
  'lib/stores/engines.ts',
  'lib/isolation/servers.ts',
  'lib/env/foreign-packages.ts',
  'lib/stores/steps/imports.ts',
  'lib/init/detect/redis.ts',
]

test.each(Object.entries(ENGINES))(
  'no code outside its folder names the engine %s, or a variable of its own',
  (name, engine) => {
    const variables = engine.variables.filter((variable) => !variable.startsWith('DATABASE_'))
    const naming = new RegExp(
      `['"\`/(|]${name}[-'"\`/:|]|\\b(${[...variables, `${name.toUpperCase()}_\\w+`].join('|')})\\b`,
    )
    const files = globSync('lib/**/*.{ts,mts}', { cwd: root, ignore: [`lib/stores/${name}/**`, ...LISTS] })
    const lines = files.flatMap((file) =>
      readFileSync(join(root, file), 'utf8')
        .split('\n')
        .filter((line) => naming.test(line) && !/^\s*(\/\/|\/?\*)/.test(line))
        .map((line) => `${file}: ${line.trim()}`),
    )
    expect(files.length).toBeGreaterThan(100)
    expect(lines).toEqual([])
  },
)
