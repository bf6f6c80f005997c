import { execaSync } from 'execa'
import type { Finding, Step } from './finding.ts'
import type { Folder } from './folder.ts'

/** How to run Python with the project's packages, and how to install them. */
export interface Python extends Pick<Finding, 'setup' | 'makes'> {
  python: string
}

const MANAGERS = [
  { lockfile: 'uv.lock', install: 'uv sync', python: 'uv run python' },
  { lockfile: 'poetry.lock', install: 'poetry install', python: 'poetry run python' },
  { lockfile: 'Pipfile.lock', install: 'pipenv sync --dev', python: 'pipenv run python' },
]

const REQUIREMENTS = ['requirements-dev.txt', 'requirements/dev.txt', 'requirements/local.txt', 'requirements.txt']

/** `module` is one of the project's dependencies. An interpreter that can import it has the project's packages. */
export function pythonOf(folder: Folder, module: string): Python {
  const manager = MANAGERS.find(({ lockfile }) => folder.find(lockfile))
  if (manager) return { python: manager.python, setup: [{ run: manager.install, inputs: [manager.lockfile] }] }
  const install = pipInstall(folder)
  // Debian's packages belong to /usr/bin/python3, which a version manager may hide.
  const system = install && folder.find('.venv', 'venv') ? undefined : ['python3', '/usr/bin/python3'].find(has(module))
  if (system || !install) return { python: system ?? 'python3', makes: ['__pycache__/'] }
  return { python: '.venv/bin/python', setup: [install], makes: ['__pycache__/', '.venv/'] }
}

/** Whether the project lists a package whose name starts with one of these. */
export function requires(folder: Folder, ...names: string[]): boolean {
  const lists = folder.text(...folder.glob('requirements*.txt', 'requirements/*.txt', 'pyproject.toml', 'Pipfile'))
  return new RegExp(`(^|["'])(${names.join('|')})`, 'im').test(lists)
}

function pipInstall(folder: Folder): Step | undefined {
  const lists = REQUIREMENTS.filter((file) => folder.find(file))
  const inputs = lists.length > 0 ? lists : folder.glob('pyproject.toml')
  if (inputs.length === 0) return undefined
  const what = lists.map((file) => `-r ${file}`).join(' ') || '-e .'
  return { run: `python3 -m venv .venv && .venv/bin/pip install ${what}`, inputs }
}

function has(module: string): (python: string) => boolean {
  const probe = `import importlib.util, sys; sys.exit(not importlib.util.find_spec('${module}'))`
  return (python) => !execaSync(python, ['-c', probe], { cwd: '/', reject: false, stdio: 'ignore' }).failed
}
