import { mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { importsOf } from '../../../lib/stores/steps/imports.ts'
import { sandbox } from '../../support/sandbox.ts'

/** Every file but those whose text is `unused` must be found from the step. */
async function expectAllFound(step, files, prepare = () => {}) {
  const { path } = sandbox().repository(files)
  prepare(path)
  const wanted = Object.keys(files).filter(
    (name) => files[name] !== 'unused' && !/(package|tsconfig.*)\.json$/.test(name),
  )
  expect((await importsOf(path, [step], [])).toSorted()).toEqual(wanted.toSorted())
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

test('Python: modules, packages, relative imports and names in strings', () =>
  expectAllFound(
    { kind: 'command', name: 'python -m shop.seed' },
    {
      'shop/__init__.py': '',
      'shop/seed.py':
        "import os, plans as p\r\nfrom . import (\n  users,\n)\nfrom .data.rows import ROWS\nsetup('conf.settings')",
      'shop/users.py': 'def load():\n    from library import names',
      'shop/data/rows.py': 'from ..base import Row',
      'shop/base.py': '',
      'shop/views.py': 'unused',
      'plans.py': '',
      'conf/settings.py': '',
      'src/library/names.py': '',
    },
  ))

test('shell, Ruby and psql: what a command names, but not what it writes', () =>
  expectAllFound(
    { kind: 'command', name: 'sh scripts/seed.sh && pg_dump > out.sql' },
    {
      'scripts/seed.sh': '. "$(dirname "$0")/lib.sh"\nsource ./values\nruby db/seed.rb\npsql --file=db/all.sql',
      'scripts/lib.sh': '',
      values: 'A=1',
      'db/seed.rb': "require_relative '../app/plan'\nrequire \"helper\"\nrequire 'json'",
      'app/plan.rb': '',
      'lib/helper.rb': '',
      'db/all.sql': '\\ir part.sql\r\n',
      'db/part.sql': '',
      'out.sql': 'unused',
    },
  ))

test('a program without an ending is known by its #! line', () =>
  expectAllFound(
    { kind: 'command', name: './bin/seed | tee log' },
    {
      'bin/seed': '#!/usr/bin/env bash\nbin/fill && bin/rails db:seed',
      'bin/fill': "#!/usr/bin/env node\nrequire('../plans')",
      'bin/rails': "#!/usr/bin/env ruby\nrequire_relative '../config/boot'",
      'plans.js': '',
      'config/boot.rb': '',
      log: 'unused',
    },
  ))
