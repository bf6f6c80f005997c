import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { eventually, survivors } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'

const read = (checkout, file) => readFileSync(join(checkout.path, file), 'utf8')

const HELPER = 'ENV["RAILS_ENV"] ||= "test"\r\nrequire_relative "../config/environment"\r\n'
const RAILS = { 'bin/rails': '', 'config/database.yml': 'test:\n  adapter: sqlite3', 'test/test_helper.rb': HELPER }

test('a new Rails config gets the hook, loaded before the app, once', async () => {
  const main = sandbox().repository(RAILS)
  await main.json('init')
  expect(read(main, 'test/test_helper.rb')).toBe(HELPER.replace('req', 'require_relative "harness"\r\nreq'))
  const again = await main.json('init')
  expect(again.files).toContainEqual({ path: 'test/harness.rb', action: 'unchanged' })
  expect(again.todo).toEqual([])
})

test("beside a user's own config, init replaces nothing and only says how to load its files", async () => {
  const config = { database: { engine: 'sqlite' }, test: 'bin/rails test', suites: { api: 'cd api && pytest' } }
  const main = sandbox().repository({ ...RAILS, 'harness.config.yaml': config, 'api/harness_pytest.py': 'mine' })
  const { files, todo } = await main.json('init')
  expect(files).toContainEqual({ path: 'test/harness.rb', action: 'created' })
  expect(files).toContainEqual({ path: 'api/harness_pytest.py', action: 'kept' })
  expect(todo).toEqual([expect.stringContaining('require_relative'), expect.stringContaining('-p harness_pytest')])
  expect(main.git('diff')).toBe('')
})

describe('the pytest plugin', () => {
  needs('xdist and pytest-django', "/usr/bin/python3 -c 'import xdist, pytest_django, django'")
  needs('Redis', 'command -v redis-server')

  test("gives xdist's workers seeded copies, restores them, and leaves Django's other database to Django", async () => {
    const box = sandbox()
    const main = box.repository({
      'harness.config.yaml': {
        database: { engine: 'sqlite', migrate: 'notes.sql' },
        databases: { redis: { engine: 'redis' } },
        test: '/usr/bin/python3 -m pytest -p harness_pytest --ds settings -n 2 --dist each',
      },
      'notes.sql': "CREATE TABLE notes (body text); INSERT INTO notes VALUES ('seeded');",
      'settings.py': `import os
SECRET_KEY, REDIS_URL = "key", os.environ["REDIS_URL"]
files = {"default": os.environ["DATABASE_PATH"], "mine": "mine.sqlite3"}
DATABASES = {name: {"ENGINE": "django.db.backends.sqlite3", "NAME": file} for name, file in files.items()}`,
      'test_notes.py': `import subprocess, pytest
from django.conf import settings
from django.db import connections

def check():
    cursor = connections["default"].cursor()
    assert cursor.execute("SELECT body FROM notes").fetchall() == [("seeded",)]
    cursor.execute("INSERT INTO notes VALUES ('new')")
    assert subprocess.check_output(["redis-cli", "-u", settings.REDIS_URL, "incr", "visits"]) == b"1\\n"
    connections["mine"].cursor().execute("SELECT 1")
    with open("seen", "a") as seen:
        seen.write(f"{settings.DATABASES['default']['NAME']}\\n{settings.REDIS_URL}\\n")

@pytest.mark.parametrize("turn", [1, 2])
@pytest.mark.django_db(databases="__all__")
def test_rolled_back(turn): check()

@pytest.mark.parametrize("turn", [1, 2])
@pytest.mark.django_db(databases="__all__", transaction=True)
def test_committed(turn): check()`,
    })
    await main.json('init')
    const { stdout, stderr } = await main.harness('test')
    expect(stdout, stderr).toMatch(/^✓ 8 passed in \S+$/)
    expect(new Set(read(main, 'seen').trim().split('\n')).size).toBe(4)
    expect(readdirSync(main.path)).not.toContain('mine.sqlite3')
    await eventually(() => expect([...survivors(box), ...readdirSync(join(box.home, 'temporary'))]).toEqual([]))
  })
})
