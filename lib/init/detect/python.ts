import { dirname } from 'node:path'
import type { Signs } from '../../stores/signs.ts'
import { findEngine, noTestsYet, SHARED_DATABASE, type Finding, type FoundEngine } from './finding.ts'
import type { Folder } from './folder.ts'
import { pythonOf, requires } from './python-packages.ts'
import { onStackPort } from './servers.ts'

/** Python holds back its output when that isn't a terminal. */
const UNBUFFERED = { PYTHONUNBUFFERED: '1' }

export function django(folder: Folder): Finding | undefined {
  if (!folder.find('manage.py')) return undefined
  const { python, setup, makes = [] } = pythonOf(folder, 'django')
  const settings = folder.text(...folder.glob('{,*/}settings.py', '{,*/}settings/*.py')).replace(/^\s*#.*/gm, '')
  const migrate = `${python} manage.py migrate --noinput`
  const readsUrl = /DATABASE_URL|dj_database_url\.config|\.db(_url)?\(/.test(settings)
  const ownFile =
    !readsUrl && /backends\.sqlite3/.test(settings) && !/db\.backends\.(?!sqlite3|spatialite)/.test(settings)
  const isNamed = (signs: Signs): boolean => signs.names.some((name) => settings.includes(name))
  const { engine, builtInPythonUrl: url } =
    findEngine((signs) => !signs.builtInPythonUrl && (driverUrl(folder, signs) ?? isNamed(signs))) ?? builtInEngine()
  const config = { run: onStackPort(`${python} manage.py runserver`).run }
  const test = pythonTest(folder, python, `${python} manage.py test --noinput`)
  const todo = [
    !readsUrl &&
      !ownFile &&
      `Make Django's settings read DATABASE_URL, and add database: until then, ${SHARED_DATABASE}`,
    /^ALLOWED_HOSTS = \[(?![^\]]*["'](\*|\.localhost)["'])\s*["']/m.test(settings) &&
      `Add ".localhost" to ALLOWED_HOSTS`,
  ]
  return {
    guess: `Django, ${ownFile ? "on the SQLite file in each worktree's folder" : readsUrl ? `on ${engine}` : 'from manage.py'}`,
    setup,
    services: [
      { names: folder.names('web'), config, usualPorts: { '': 8000 }, migrate: ownFile ? migrate : undefined },
    ],
    database: readsUrl
      ? {
          engine,
          migrate: { run: migrate, inputs: ['**/migrations/*.py', '!.venv/**', ...(setup?.[0]?.inputs ?? [])] },
        }
      : undefined,
    env: { ...UNBUFFERED, ...(readsUrl && url && { DATABASE_URL: url }) },
    test: test.test,
    include: ['local_settings.py'],
    makes: [...makes, ...(ownFile ? ['db.sqlite3'] : [])],
    todo: [...todo.filter((item) => item !== false), ...(test.todo ?? [])],
  }
}

export function fastapi(folder: Folder): Finding | undefined {
  const [found] = folder.glob('{,app/,src/,src/*/}{main,app,api,server}.py').flatMap((file) => {
    const app = /^(\w+)(?:: *\w+)? *= *(?:fastapi\.)?FastAPI\(/m.exec(folder.text(file))?.[1]
    return app ? [`${file.replace(/\.py$/, '').replaceAll('/', '.')}:${app}`] : []
  })
  if (!found) return undefined
  const { python, ...tools } = pythonOf(folder, 'fastapi')
  const target = found.replace(/^src\.(.*)/, '$1 --app-dir src')
  const config = { run: onStackPort(`${python} -m uvicorn ${target} --reload`).run }
  return {
    guess: `FastAPI, from ${found}`,
    ...tools,
    services: [{ names: folder.names('api'), config, usualPorts: { '': 8000 } }],
    env: UNBUFFERED,
    ...pythonTest(folder, python, `${python} -m pytest`),
  }
}

export function alembic(folder: Folder): Finding | undefined {
  if (!folder.find('alembic.ini')) return undefined
  const [script] = folder.glob('{,*/}{alembic,migrations}/env.py')
  // The stock env.py takes a fixed address from alembic.ini, and migrating that would change another database.
  if (!script || !/environ|getenv|\bsettings\b|DATABASE_URL/.test(folder.text(script))) {
    return { todo: [`Make Alembic's env.py read DATABASE_URL, and add database: until then, ${SHARED_DATABASE}`] }
  }
  const { python, ...tools } = pythonOf(folder, 'alembic')
  const found = findEngine((signs) => driverUrl(folder, signs)) ?? builtInEngine()
  const { engine } = found
  const url = driverUrl(folder, found) ?? found.builtInPythonUrl
  return {
    guess: `Alembic on ${engine}, reading DATABASE_URL`,
    ...tools,
    database: { engine, migrate: { run: `${python} -m alembic upgrade head`, inputs: [`${dirname(script)}/**/*.py`] } },
    env: url ? { DATABASE_URL: url } : {},
  }
}

/** A Python project with no server that harness knows. */
export function pytest(folder: Folder): Finding | undefined {
  if (!usesPytest(folder) || folder.find('manage.py')) return undefined
  // The tests import the app, so they need the interpreter that has its packages.
  const { python, ...tools } = pythonOf(folder, requires(folder, 'fastapi') ? 'fastapi' : 'pytest')
  return { ...tools, test: { run: `${python} -m pytest` } }
}

function driverUrl(folder: Folder, { pythonUrls = {} }: Signs): string | undefined {
  return Object.entries(pythonUrls).find(([driver]) => requires(folder, driver))?.[1]
}

/** What a project uses if it has installed no driver. */
function builtInEngine(): FoundEngine {
  return findEngine(({ builtInPythonUrl }) => builtInPythonUrl) as FoundEngine
}

function pythonTest(folder: Folder, python: string, otherwise: string): Pick<Finding, 'test' | 'todo'> {
  const run = usesPytest(folder) ? `${python} -m pytest` : otherwise
  if (folder.search('**/{test*,*_test}.py', /\bdef test/)) return { test: { run } }
  // pytest itself fails an empty run.
  return run.endsWith('pytest') ? {} : noTestsYet(run)
}

function usesPytest(folder: Folder): boolean {
  return requires(folder, 'pytest') || Boolean(folder.find('pytest.ini', 'conftest.py', 'tests/conftest.py'))
}
