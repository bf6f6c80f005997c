import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { loadProject } from '../../lib/config/load.ts'
import { configText } from '../../lib/init/config-text.ts'
import { draftConfig } from '../../lib/init/draft.ts'
import { findWorktree } from '../../lib/worktree/worktree.ts'

/** The config that init writes for these files, which must also load, and its notes. */
async function draft(files) {
  const root = mkdtempSync(join(tmpdir(), 'harness-test-'))
  onTestFinished(() => rmSync(root, { recursive: true }))
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true })
    writeFileSync(join(root, name), typeof content === 'string' ? content : JSON.stringify(content, null, '\t'))
  }
  const { config, todo, include } = draftConfig(root, 'shop')
  const text = configText(config)
  writeFileSync(join(root, 'harness.config.yaml'), text)
  await loadProject(findWorktree(root))
  return { ...parse(text), text, include, todo: todo.join('\n') }
}

const VITE = '--host $HOST --port $PORT --strictPort'
const vite = { scripts: { dev: 'vite', test: 'vitest' }, devDependencies: { vite: '*' } }

test("FastAPI's tests run on the app's interpreter", async () => {
  const { services, test: command } = await draft({
    'requirements.txt': 'fastapi\npytest',
    'main.py': 'app = FastAPI()',
  })
  expect(command).toBe(`${services.api.run.split(' ')[0]} -m pytest`)
})

describe('Node', () => {
  test.each([
    ['jest --watchAll', ' -- --watchAll=false'],
    ['react-scripts test', ' -- --watchAll=false'],
    ['tsc && mocha --watch test', ' -- --no-watch'],
    ['vitest --watch', ' -- --run'],
    ['jest --watchman', ''],
  ])('the test script %j runs once', async (script, flags) => {
    expect((await draft({ 'package.json': { scripts: { test: script } } })).test).toBe(`npm run test${flags}`)
  })

  test.each([
    ['package-lock.json', 'npm install --no-save', `npm run dev -- ${VITE}`, 'npm run test'],
    ['pnpm-lock.yaml', 'pnpm install', `pnpm run dev ${VITE}`, 'pnpm run test'],
    ['yarn.lock', 'yarn install', `yarn run dev ${VITE}`, 'yarn run test'],
    ['bun.lock', 'bun install', `bun run dev ${VITE}`, 'bun run test'],
  ])('%s', async (lockfile, install, run, tests) => {
    expect(await draft({ 'package.json': `\uFEFF${JSON.stringify(vite)}\r\n`, [lockfile]: '' })).toMatchObject({
      name: 'shop',
      setup: [{ run: expect.stringContaining(install), inputs: [lockfile] }],
      services: { web: { run } },
      test: tests,
    })
  })

  test("a workspace's apps are services, and its libraries and root script are not", async () => {
    const config = await draft({
      'package.json': { scripts: { dev: 'turbo dev' } },
      'pnpm-workspace.yaml': 'packages: [apps/*, packages/*, "!apps/old"]',
      'pnpm-lock.yaml': '',
      'apps/web/package.json': vite,
      'apps/old/package.json': vite,
      'apps/api/package.json': { scripts: { dev: 'PORT=4000 tsx watch main.ts', test: 'jest' } },
      'apps/web/.env.example': 'VITE_API=http://localhost:4000/v1',
      'packages/ui/package.json': { scripts: { dev: 'node watch.js' } },
      'packages/db/package.json': {},
      'packages/db/prisma/schema.prisma': 'datasource db {\n provider = "sqlite"\n url = env("DATABASE_URL")\n}',
    })
    expect(config.services).toEqual({
      api: { run: 'tsx watch main.ts', cwd: 'apps/api' },
      web: { run: `pnpm run dev ${VITE}`, cwd: 'apps/web' },
    })
    expect(config.env).toEqual({ VITE_API: '${API_BROWSER_URL}/v1' })
    expect(config.database.migrate).toBe('cd packages/db && pnpm exec prisma db push')
    expect(config.setup.at(-1).inputs).toEqual(['packages/db/prisma/**/*.prisma', 'pnpm-lock.yaml'])
    expect(config).toMatchObject({
      test: 'cd apps/api && pnpm run test',
      suites: { web: 'cd apps/web && pnpm run test' },
    })
  })

  test('Prisma gets every variable that it reads, its migrations and its seed', async () => {
    const config = await draft({
      'package.json': { dependencies: { prisma: '*' }, prisma: { seed: 'tsx prisma/seed.ts' } },
      'prisma/schema.prisma':
        'datasource db {\r\n provider = "postgresql"\r\n url = env("DATABASE_URL")\r\n directUrl = env("DIRECT")\r\n}',
      'prisma/migrations/1/migration.sql': '',
      'prisma/seed.ts': '',
    })
    expect(config.env).toEqual({ DIRECT: '${DATABASE_URL}' })
    expect(config.database).toEqual({
      engine: 'postgres',
      migrate: 'prisma migrate deploy',
      inputs: ['prisma/migrations/**'],
    })
    expect(config.seeds).toEqual({ populated: { steps: 'prisma db seed', inputs: ['prisma/seed.ts'] } })
  })

  test('Drizzle on better-sqlite3 gets a path', async () => {
    const config = await draft({
      'package.json': { dependencies: { 'better-sqlite3': '*' } },
      'drizzle.config.ts': `({ out: './db', dialect: 'sqlite', dbCredentials: { url: process.env.DB_FILE! } })`,
      'db/0000.sql': '',
    })
    expect(config.env).toEqual({ DB_FILE: '${DATABASE_PATH}' })
    expect(config.database).toEqual({ engine: 'sqlite', migrate: 'drizzle-kit migrate', inputs: ['db/**'] })
  })
})

describe('Python and Ruby', () => {
  const django = (settings) => ({ 'manage.py': '', 'uv.lock': '', 'shop/settings.py': settings })

  test("stock Django keeps its worktree's own file, migrated before the server starts", async () => {
    const config = await draft(django(`DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}`))
    expect(config.services).toEqual({
      migrate: { run: 'uv run python manage.py migrate --noinput', ready: { exit: 0 } },
      web: { run: 'uv run python manage.py runserver $HOST:$PORT', needs: ['migrate'] },
    })
    expect(config.test.allowEmpty).toBe(true)
  })

  test('Django that reads DATABASE_URL gets one in its own shape', async () => {
    const settings = `DATABASES = {'default': env.db()}\nALLOWED_HOSTS = ['localhost']`
    const config = await draft({ ...django(settings), 'shop/tests.py': 'def test_it(): pass' })
    expect(config).toMatchObject({
      env: { DATABASE_URL: 'sqlite:///${DATABASE_PATH}' },
      database: { engine: 'sqlite' },
    })
    expect(config.test).toBe('uv run python manage.py test --noinput')
    expect(config.todo).toContain('ALLOWED_HOSTS')
  })

  test('FastAPI with Alembic, beside a front end', async () => {
    const config = await draft({
      'backend/requirements.txt': 'fastapi\npsycopg[binary]\npytest',
      'backend/.venv/pyvenv.cfg': '',
      'backend/app/main.py': 'api = FastAPI()',
      'backend/alembic.ini': '',
      'backend/alembic/env.py': 'os.environ["DATABASE_URL"]',
      'frontend/package.json': vite,
    })
    expect(config.services.backend.run).toBe(
      '.venv/bin/python -m uvicorn app.main:api --reload --host $HOST --port $PORT',
    )
    expect(config.env.DATABASE_URL).toMatch(/^postgresql\+psycopg:\/\/\$\{PGUSER\}/)
    expect(config.database.inputs).toEqual(['backend/alembic/**/*.py'])
    expect(config.setup.map(({ inputs }) => inputs)).toEqual([['backend/requirements.txt'], ['frontend/package.json']])
  })

  test.each([
    ['Django', django(`DATABASES = {'default': {'ENGINE': 'django.db.backends.postgresql', 'NAME': 'shop'}}`)],
    ['Alembic', { 'alembic.ini': 'sqlalchemy.url = postgresql://localhost/shop', 'alembic/env.py': '' }],
    ['Prisma', { 'prisma/schema.prisma': 'datasource db {\n provider = "postgres"\n url = "postgres://db/shop"\n}' }],
  ])('%s with a fixed address is never migrated', async (_, files) => {
    const config = await draft(files)
    expect(config.text).not.toMatch(/migrate|upgrade|push/)
    expect(config.todo).toContain('read DATABASE_URL')
  })

  test("Rails takes Procfile.dev's processes, off their fixed port", async () => {
    const config = await draft({
      'bin/rails': '',
      'bin/spring': '',
      'config/database.yml': 'default:\n  adapter: sqlite3\n  pool: <%= 5 %>',
      'config/master.key': '',
      'db/schema.rb': '',
      'spec/a_spec.rb': '',
      Procfile: 'web: bundle exec puma',
      'Procfile.dev': 'web: bin/rails server -p 3000\ncss: bin/rails tailwindcss:watch\nrelease: rake',
    })
    expect(config.services).toEqual({
      web: { run: 'bin/rails server -b $HOST -p $PORT --pid "$HARNESS_RUNTIME_DIR/rails.pid"' },
      css: { run: 'bin/rails tailwindcss:watch', port: false },
    })
    expect(config.database.migrate).toMatch(/^cp db\/schema\.rb (\S+) && SCHEMA=\1 bin\/rails db:prepare$/)
    expect(config.env).toEqual({ DATABASE_URL: 'sqlite3:${DATABASE_PATH}', DISABLE_SPRING: '1' })
    expect(config).toMatchObject({ test: 'bundle exec rspec', include: expect.arrayContaining(['/config/master.key']) })
  })
})

describe('further databases', () => {
  const rails = (adapter) => ({
    'bin/rails': '',
    Gemfile: 'gem "sidekiq"',
    'db/schema.rb': '',
    'db/queue_schema.rb': '',
    'config/database.yml': `default: &default
  adapter: ${adapter}
  pool: <%= ENV.fetch("RAILS_MAX_THREADS") { 5 } %>
development:
  job_queue: { <<: *default, database: jobs }
  primary: { <<: *default, database: shop }
  reader: { <<: *default, database: shop, replica: true }
  cache:
    <<: *default
    url: <%= ENV["CACHE_DB"] %>
production:
  cable: { <<: *default, database: cable }`,
  })

  test("Rails gets each of database.yml's, by the variable that it reads, and Sidekiq a Redis", async () => {
    const { databases, database, env } = await draft(rails('postgresql'))
    const [postgres, redis] = [{ engine: 'postgres' }, { engine: 'redis' }]
    expect(databases).toEqual({ 'job-queue': postgres, cache: postgres, redis })
    expect(env).toEqual({
      JOB_QUEUE_DATABASE_URL: '${JOB_QUEUE_URL}',
      READER_DATABASE_URL: '${DATABASE_URL}',
      CACHE_DB: '${CACHE_URL}',
    })
    expect(database.migrate).toMatch(/^cp db\/queue_schema\.rb db\/schema\.rb .*db_dir/)
    expect((await draft(rails('sqlite3'))).env.CACHE_DB).toBe('sqlite3:${CACHE_PATH}')
    expect(await draft(rails('trilogy'))).toMatchObject({
      database: { engine: 'mysql' },
      databases: { cache: { engine: 'mysql' } },
      env: { DATABASE_URL: expect.stringMatching(/^trilogy:/) },
      todo: expect.stringContaining('mysql:// URL'),
    })
  })

  test('Celery gets a Redis unless its broker is RabbitMQ, and pytest the plugin', async () => {
    const files = { 'uv.lock': '', 'pyproject.toml': 'dependencies = ["celery[redis]", "pytest"]' }
    expect(await draft(files)).toMatchObject({
      databases: { redis: { engine: 'redis' } },
      env: { CELERY_BROKER_URL: '${REDIS_URL}' },
      test: 'uv run python -m pytest -p harness_pytest',
    })
    expect((await draft({ ...files, '.env': 'BROKER=amqp://queue' })).test).toBe('uv run python -m pytest')
  })

  test("each Redis number in an env file is a database, on Compose's server if there is one", async () => {
    const files = { 'package.json': vite, '.env': 'REDIS_URL=redis://localhost:6379\nCACHE=redis://localhost:6379/2' }
    const { databases, env, todo } = await draft(files)
    expect([Object.keys(databases), env, todo]).toEqual([['redis', 'redis2'], { CACHE: '${REDIS2_URL}' }, ''])
    const contained = await draft({ ...files, 'compose.yaml': 'services: { redis: { image: redis } }' })
    const url = 'redis://127.0.0.1:${REDIS_SERVER_PORT}'
    expect(contained.databases.redis).toEqual({ engine: 'redis', url, needs: ['redis-server'] })
    expect((await draft({ 'package.json': { dependencies: { bullmq: '*' } } })).todo).toContain('connect to REDIS_URL')
  })
})

test("a Procfile's scripts get their servers' flags", async () => {
  const { services } = await draft({
    Procfile: 'ui: cd ui && npm run dev\napi: PORT=4000 npm start\njobs: npm run jobs',
    'ui/package.json': vite,
  })
  expect(services).toEqual({
    ui: { run: `npm run dev -- ${VITE}`, cwd: 'ui' },
    api: { run: 'npm start' },
    jobs: { run: 'npm run jobs', port: false },
  })
})

describe('Compose and env files', () => {
  test.each([{ '.env': 'A=1', '.env.test': 'A=2' }, { '.env': 'A=1\nB=${A}' }])(
    '%j is left to the framework',
    async (files) => {
      expect((await draft(files)).envFile).toBeUndefined()
    },
  )

  const compose = `services:
    app: { build: ., ports: ["3000:3000"] }
    database: { image: "postgres:\${TAG:-16}", environment: [POSTGRES_USER=shop, "POSTGRES_PASSWORD=\${SECRET:?}"] }
    cache: { image: "redis:7", ports: ["127.0.0.1:6380:6379"] }
    mail: { image: axllent/mailpit }
    tools: { image: adminer, profiles: [debug] }`

  test('containers back an app on the host, and fixed addresses follow them', async () => {
    const config = await draft({
      'package.json': vite,
      'compose.yaml': compose,
      '.env.example':
        'REDIS=redis://localhost:6380/1\nSMTP_PORT=1025\nAUTH_URL=http://localhost:5173\nDB_HOST=localhost',
      '.env': 'HOOK=http://localhost:5173/?token=hunter2\nQUEUE=redis://:hunter2@localhost:6380',
    })
    expect(config.services).toEqual({
      db: { compose: 'database', containerPort: 5432, scheme: 'postgres' },
      cache: { compose: 'cache', containerPort: 6379, scheme: 'redis' },
      mail: { compose: 'mail', containerPort: 1025, ports: { ui: 8025 }, scheme: 'smtp' },
      web: { run: `npm run dev -- ${VITE}`, needs: ['db', 'cache', 'mail'] },
    })
    expect(config.database).toEqual({
      engine: 'postgres',
      url: 'postgres://shop:${SECRET}@127.0.0.1:${DB_PORT}/postgres',
      needs: ['db'],
    })
    expect(config.env).toEqual({
      REDIS: 'redis://127.0.0.1:${CACHE_PORT}/1',
      SMTP_PORT: '${MAIL_PORT}',
      AUTH_URL: '${WEB_BROWSER_URL}',
      DB_HOST: '${PGHOST}',
    })
    expect(config.envFile).toEqual(['.env'])
    expect(config.todo).toContain('HOOK, QUEUE')
    expect(config.text + config.todo).not.toContain('hunter2')
  })

  test('with nothing on the host, the built services are the app', async () => {
    const { services } = await draft({ 'docker-compose.yml': compose })
    expect(services.app).toEqual({ compose: 'app', containerPort: 3000 })
  })
})

test('an unknown project gets a config that loads, and is told what is left', async () => {
  const config = await draft({ 'go.mod': '' })
  expect(config.test).toBe('go test ./...')
  expect(config.todo).toContain('under services')
})

test('Rails has tests wherever on a line they are defined, but not in a comment', async () => {
  const testOf = async (text) => (await draft({ 'bin/rails': '', 'test/a_test.rb': text })).test
  expect(await testOf('3.times { |n| test("n#{n}") { assert true } }')).toBe('bin/rails test')
  expect(await testOf('require "test_helper"\nclass ATest < Case\n  # test "the truth" do')).toMatchObject({
    allowEmpty: true,
  })
})

test("a .env that is a folder, such as a Python environment's, doesn't keep the config from loading", async () => {
  expect(await draft({ 'package.json': vite, '.env/bin/python': '' })).toHaveProperty('services')
})
