import { mkdirSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { importsOf } from '../../../lib/stores/steps/imports.ts'
import { worktreeDigest } from '../../../lib/stores/steps/recipe.ts'
import { findWorktree } from '../../../lib/worktree/worktree.ts'
import { sandbox } from '../../support/sandbox.ts'

/** Every file but those whose text is `unused` must be found from the step. */
async function expectAllFound(step, files, prepare = () => {}) {
  const { path } = sandbox().repository(files)
  prepare(path)
  const wanted = Object.keys(files).filter(
    (name) => files[name] !== 'unused' && !/(package|tsconfig.*)\.json$/.test(name),
  )
  const { files: found, areFollowed } = await importsOf(path, [step], [])
  expect({ files: found.toSorted(), areFollowed }).toEqual({ files: wanted.toSorted(), areFollowed: true })
}

test('TypeScript: relative paths, aliases, #imports, workspace packages and templates', () =>
  expectAllFound(
    { kind: 'script', name: 'seeds/dev.ts' },
    {
      'seeds/dev.ts': `\ufeffimport { a } from '../src/a.js'\r\nimport '@/aliased'\r\nimport 'installed'\r\nimport 'absent'
        export * from "../src/folder"
        import data from './data.json' with { type: 'json' }
        const own = await import('#own/thing'), shared = require('@shop/shared')
        const plan = await import(\`../plans/\${name}.ts\`), rows = new URL('./rows.csv', import.meta.url)`,
      'seeds/data.json': '{}',
      'seeds/rows.csv': 'a,b',
      'seeds/other.ts': 'unused',
      'src/a.ts': "import './b'",
      'src/b.tsx': "import './a'",
      'src/aliased.ts': '',
      'src/folder/index.ts': '',
      'src/own/thing.js': '',
      'plans/free.ts': '',
      'plans/paid.ts': '',
      'packages/shared/package.json': { name: '@shop/shared', exports: { import: './main.js' } },
      'packages/shared/main.js': '',
      'node_modules/installed/index.js': 'unused',
      'package.json': { imports: { '#own/*': './src/own/*.js' } },
      'tsconfig.json': '{ /* comment */ "extends": "./tsconfig.base.json", }',
      'tsconfig.base.json': { compilerOptions: { paths: { '@/*': ['./src/*'] } } },
    },
    (path) => {
      mkdirSync(join(path, 'node_modules/@shop'))
      symlinkSync('../../packages/shared', join(path, 'node_modules/@shop/shared'))
    },
  ))

test('a tsconfig.json whose base is not installed hides no relative import', () =>
  expectAllFound(
    { kind: 'script', name: 'seed.ts' },
    { 'seed.ts': "import './plans'", 'plans.ts': '', 'tsconfig.json': { extends: '@absent/tsconfig' } },
  ))

test("package.json's scripts, in the folder that each runs in", () =>
  expectAllFound(
    { kind: 'command', name: 'npm run seed' },
    {
      'package.json': { scripts: { seed: 'tsx db/seed && cd api && npm run fill', other: 'node other.js' } },
      'db/seed.ts': '',
      'other.js': 'unused',
      'api/package.json': { scripts: { fill: 'cd src && node fill.js' } },
      'api/src/fill.js': '',
    },
  ))

test("a tool's config, but not what the command writes", () =>
  expectAllFound(
    { kind: 'command', name: 'NODE_ENV=test npx --no knex seed:run --cwd db 2>&1 > out.js' },
    { 'db/knexfile.js': "require('../settings')", 'settings.js': '', 'out.js': 'unused' },
  ))

test.each([
  'go run ./cmd/seed',
  'php artisan db:seed',
  'python -m shop.seed',
  'bin/rails db:seed',
  './bin/seed | tee log',
  'sh scripts/seed.sh',
  'psql --file=db/all.sql',
  'make seed',
  'npm run through-make',
  'pnpm --filter api seed',
  'npx turbo run seed',
  'node plain.js && cargo run',
  'echo "$(perl seed.pl)"',
  `node -e "require('./plain.js')"`,
  'node spawns.js',
  'node computes.js',
])("harness doesn't claim to follow %s", async (name) => {
  const { path } = sandbox().repository({
    'package.json': { scripts: { 'through-make': 'make seed' } },
    'plain.js': '',
    'spawns.js': "require('node:child_process').execSync('make')",
    'computes.js': 'require(process.argv[2])',
  })
  expect((await importsOf(path, [{ kind: 'command', name }], [])).areFollowed).toBe(false)
})

test.each(['a repository', 'a plain folder'])(
  'then every file of %s counts, but for tests, prose and exclusions',
  async (kind) => {
    const box = sandbox()
    const files = { 'cmd/seed/main.go': '1', 'plans/plans.go': '1', 'web/app.ts': '1' }
    const main = kind === 'a repository' ? box.repository(files) : box.at(box.dir).write(files)
    const digest = () => worktreeDigest(findWorktree(main.path), ['cmd/**', '!web/**'])
    const seen = [await digest()]
    main.write({ 'plans/plans_test.go': '2', 'README.md': '2', 'web/app.ts': '2', 'node_modules/a/index.js': '2' })
    expect(await digest()).toBe(seen[0])
    for (const change of [{ 'plans/plans.go': '2' }, { 'plans/plans.go': '33' }, { 'plans/é new.json': '1' }]) {
      main.write(change)
      seen.push(await digest())
    }
    rmSync(join(main.path, 'plans/plans.go'))
    seen.push(await digest())
    expect(new Set(seen).size).toBe(5)
    if (kind !== 'a repository') return
    expect(await worktreeDigest(findWorktree(main.commit().worktree('other').path), ['!web/**'])).toBe(await digest())
  },
)
