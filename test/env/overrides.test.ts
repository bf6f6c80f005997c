import { existsSync } from 'node:fs'
import { expect, test } from 'vitest'
import { serviceCommands } from '../../lib/env/commands.ts'
import { overridesIn } from '../../lib/env/overrides.ts'
import { sandbox } from '../support/sandbox.ts'
import { projectWith } from './support.ts'

const FILES = {
  '.env': 'DB_PORT=5432\nLOG=debug\n',
  '.env.keys': 'STRIPE=sk\nLOG=debug\n',
  '.env.port': 'PORT=3000\n',
  '.env.kind': 'DB_PORT=${DB_PORT:-5432}\n',
  '.env-cmdrc': { dev: { DB_PORT: 5432 }, keys: { STRIPE: 'sk' } },
  'api/.env': 'STRIPE=sk\n',
  'js/.env': 'DB_PORT=5432\n',
  'js/node_modules/.bin/dotenv': '',
  'bin/dev':
    '#!/usr/bin/env bash\ncd "$(dirname "$0")/.."\nif [ -f .env ]; then\n  set -a; source .env; set +a\nfi\nexec node .',
  'bin/careful': '#!/bin/sh\n[ -z "$DB_PORT" ] && . ./.env\nexec node .',
  'package.json': { scripts: { dev: 'npm run inner', inner: 'env-cmd node .', port: '. ./.env.port && vite' } },
  Makefile: [
    'RUN := env-cmd',
    '.PHONY: all',
    'all: clean serve',
    'clean:\n\trm -rf out # . ./.env',
    'serve:\n\t@echo starting\n\t@set -a; \\\n\t. ./.env; node .',
    'wrapped: ; $(RUN) node .',
    'script:\n\tnpm run dev',
    'nested:\n\t$(MAKE) -C included',
    'elsewhere:\n\tcd api\n\tcd api && env-cmd node .',
    'careful:\nifndef DB_PORT\n\tenv-cmd node .\nendif',
    'plainly:\n\tmake -C included',
    'help:\n\t@echo "To start, run npm run dev"',
    'loop:\n\t$(MAKE) loop',
  ].join('\n'),
  'included/Makefile': 'include common.mk\nrun:\n\tnode .',
  'included/common.mk': 'ifneq (,$(wildcard ../.env))\n\tinclude ../.env\n\texport\nendif',
  'guarded/Makefile': '-include ../.env.keys\nifndef DB_PORT\ninclude ../.env\nendif\nrun:\n\tnode .',
  'either/Makefile': 'ifneq ($(wildcard $(LOCAL)),)\ninclude ../.env\nelse\ninclude make.env\nendif',
  'either/make.env': 'DB_PORT := 5432',
  'chosen/Makefile': 'FILE ?= ../.env\nifneq ("$(wildcard in-docker)","")\ninclude ../.env\nendif\n-include $(FILE)',
  'bin/setup': '#!/bin/sh\n# Run this before npm run dev\necho "Now: npm run dev"',
  'mono/package.json': {
    workspaces: ['apps/*', '!apps/old', 'tools/*/*'],
    scripts: { serve: 'dotenv -- turbo serve', web: 'turbo serve', local: 'vite' },
  },
  'mono/apps/old/package.json': { name: 'old', scripts: { lint: 'env-cmd -f ../../../.env eslint' } },
  'mono/tools/db/seed/package.json': { name: 'seed', scripts: { fill: 'env-cmd -f ../../../../.env node .' } },
  'mono/pnpm-workspace.yaml': "packages:\n  - 'db' # the schema\nonlyBuiltDependencies:\n  - apps\n",
  'mono/turbo.json': { tasks: { build: { dependsOn: ['^generate'] } } },
  'mono/db/package.json': { name: 'db', scripts: { generate: 'dotenv -o -e ../../.env -- prisma generate' } },
  'mono/apps/api/package.json': {
    name: '@shop/api',
    scripts: { serve: 'env-cmd -f ../../../.env node .', lint: 'eslint' },
    dependencies: { db: '*' },
  },
  'mono/apps/web/package.json': { name: 'web', scripts: { serve: 'vite', build: 'vite build' } },
}

const REFUSED = [
  'env-cmd node . --no-override',
  'NODE_ENV=test npx env-cmd@10 -f .env -- node .',
  './node_modules/.bin/env-cmd --file=.env node .',
  'env-cmd -e keys,dev -- node .',
  'env-cmd -f .env.port next dev',
  'env-cmd -f .env.kind node .',
  'cd api && pnpm exec dotenv -e ../.env -o -- node .',
  'dotenv -e .env.keys -e .env --override -- node .',
  'dotenv run -- flask run',
  'cd js && dotenv run --override node .',
  'npx @dotenvx/dotenvx run --overload -- node .',
  'bundle exec foreman start',
  'set -a; source .env; node .',
  '. ./.env.port && vite --port $PORT',
  'export $(cat .env | xargs) && node .',
  "export $(grep -v '^#' .env | xargs -d '\\n'); node .",
  'env $(xargs < .env) node .',
  'env `cat .env` node .',
  'eval "$(cat .env)"; node .',
  `bash -c 'source <(sed "s/^/export /" .env); node .'`,
  'concurrently "vite" "env-cmd node ."',
  'DOTENV_CONFIG_OVERRIDE=true node -r dotenv/config .',
  'bin/dev',
  'yarn dev',
  'make',
  'make -j 2 wrapped',
  'make script',
  'make nested',
  'cd included && make run',
  'make -C either',
  'make -C chosen',
  'cd mono && npm run serve',
  'cd mono && pnpm serve --filter @shop/api',
  'cd mono && npm run fill -w tools/db/seed',
  'cd mono && turbo serve',
  'cd mono && pnpm turbo run lint serve --filter=@shop/*',
  'cd mono && npx turbo run build',
  'cd mono && turbo run db#generate',
  'cd mono && npm run serve --workspaces --if-present',
  'cd mono && npm -w @shop/api run serve',
  'cd mono && pnpm -r --parallel serve',
  'cd mono && pnpm --filter api... serve',
  'cd mono && yarn workspace @shop/api serve',
  'cd mono && yarn workspaces foreach -A run serve',
  'cd mono && bun --filter "./apps/*" serve',
  'cd mono && lerna run serve',
]

const ALLOWED = [
  'env-cmd --no-override -- node .',
  'env-cmd -f .env.keys node .',
  'env-cmd -f .env.missing node .',
  'env-cmd -e keys node .',
  'env-cmd -f .env.port next dev --port $PORT',
  'npm run port -- --port $PORT',
  'cd api && env-cmd node .',
  'dotenv -- tsc -o out',
  'dotenv -e .env esbuild -o out',
  'dotenv run --no-override flask run',
  'cd js && dotenv run node .',
  'dotenvx run -f .env -- node . -o',
  'node -r dotenv/config . dotenv_config_path=.env.keys dotenv_config_override=true',
  'node --env-file .env .',
  'npm install env-cmd',
  'echo "run source .env first" # . ./.env',
  'source .venv/bin/activate && cp .env .env.old',
  '. ./.env.kind; node .',
  'keep=$DB_PORT; . ./.env; DB_PORT=$keep node .',
  'export $(grep -v DB_PORT .env | xargs); node .',
  'export COUNT=$(grep -c . .env); node .',
  'bin/careful',
  'make clean elsewhere careful loop',
  'make wrapped RUN=',
  'make -e nested',
  'make -C included DB_PORT=$DB_PORT',
  'make -C guarded',
  'echo make',
  'cd mono && turbo lint',
  'cd mono && turbo serve build --filter web',
  'cd mono && turbo serve --filter=!@shop/api',
  'cd mono && cd apps/web && turbo serve',
  'cd mono && pnpm --filter web serve',
  'cd mono && npm run local',
  'cd mono && pnpm --filter=web serve',
  'cd mono && concurrently "pnpm -F ./apps/web serve" "tsc -w"',
  'cd mono && npm run serve -- --filter=web',
  'cd mono && pnpm serve --filter web',
  'make help',
  'make -e plainly',
  'make plainly DB_PORT=$DB_PORT',
  'FILE=../.env.keys make -C chosen',
  'bin/setup',
  'cd mono && lerna run serve --ignore @shop/api',
]

test("a command is refused only if it lets a file replace one of the stack's values", async () => {
  const env = { DB_PORT: '${PGPORT}', LOG: 'info' }
  const project = await projectWith({ env, database: { engine: 'postgres' }, services: { api: 'x' } }, FILES)
  const [api] = serviceCommands(project)
  const faultsOf = (text) => overridesIn(project, { ...api, text })
  expect([...REFUSED, ...ALLOWED].filter((text) => faultsOf(text).length > 0)).toEqual(REFUSED)
  expect(faultsOf('make nested')).toMatchObject([
    { message: "included/Makefile loads .env with include, which replaces the stack's DB_PORT" },
  ])
  expect(faultsOf('yarn dev')).toMatchObject([
    {
      message: "the inner script in package.json loads .env with env-cmd, which replaces the stack's DB_PORT",
      hint: 'In the inner script in package.json, write env-cmd --no-override',
    },
  ])
})

test("a step, a suite, setup and exec's command are refused before they run, and doctor names each", async () => {
  const run = '. ./.env; touch ran'
  const config = { database: { engine: 'sqlite', migrate: 'npm run migrate' }, test: { run, stack: 'none' } }
  const shop = sandbox().repository({
    'harness.config.yaml': { ...config, modes: { fresh: { setup: run } } },
    'package.json': { scripts: { migrate: run } },
    '.env': 'DATABASE_URL=file:hunter2.db\n',
  })
  const refusals = { 'the migrate script': ['up'], test: ['test'], setup: ['setup', '--mode', 'fresh'] }
  const doctor = await shop.harness('doctor', '--mode', 'fresh')
  for (const [where, args] of Object.entries(refusals)) {
    const fault = new RegExp(
      `✗ ${where}.* loads \\.env with source, which replaces the stack's DATABASE_URL\n.*envFile`,
    )
    expect(await shop.harness(...args)).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(fault) })
    expect(doctor).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(fault) })
  }
  expect((await shop.harness('exec', '--', 'sh', '-c', run)).stderr).toContain('✗ this command loads .env with source')
  shop.write({ 'harness.config.yaml': { database: { engine: 'sqlite' } } })
  expect((await shop.harness('exec', '--', 'npm', 'run', 'migrate')).stderr).toContain('✗ the migrate script')
  expect((await shop.harness('exec', '--', 'echo', 'npm run migrate')).stdout).toBe('npm run migrate')
  expect(existsSync(`${shop.path}/ran`)).toBe(false)
})
