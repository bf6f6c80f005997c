import { join } from 'node:path'
import type { Config, SuiteConfig } from '../config/schema.ts'
import { create, extend, template, type Change } from './changes.ts'
import { Folder } from './detect/folder.ts'

export const PYTEST_FLAG = '-p harness_pytest'

const RAILS_HELPER = 'test/test_helper.rb'
const RAILS_LINE = 'require_relative "harness"'
const LOADS_APP = /^require.*config\/environment/m

/**
 * The files that give pytest's and Rails' workers their own copies. They change what tests see, so where the config is
 * the user's own, init only says how to load them.
 */
export function workerChanges(root: string, config: Config, isDraft: boolean): { changes: Change[]; todo: string[] } {
  const changes = new Map<string, Change>()
  const todo = new Set<string>()
  const add = (change: Change): unknown => changes.set(change.path, change)
  const hasData = Boolean(config.database) || Object.keys(config.databases ?? {}).length > 0
  for (const run of hasData ? [config.test, ...Object.values(config.suites ?? {})].map(commandOf) : []) {
    const folder = new Folder(root, /^cd '?(\w[\w -]*?(?:\/\w[\w -]*?)*)'? &&/.exec(run)?.[1] ?? '.')
    if (/\bpytest\b/.test(run)) {
      add(create(root, folder.path('harness_pytest.py'), template('harness_pytest.py')))
      if (!run.includes(PYTEST_FLAG)) todo.add(`For a database per worker, run python -m pytest ${PYTEST_FLAG}`)
    }
    const helper = /\brails test\b/.test(run) ? folder.text(RAILS_HELPER) : ''
    if (!LOADS_APP.test(helper)) continue
    const hook = create(root, folder.path(join('test', 'harness.rb')), template('harness.rb'))
    add(hook)
    if (/^require_relative ["']harness["']/m.test(helper) || hook.action === 'kept') continue
    const path = folder.path(RAILS_HELPER)
    if (isDraft) add(extend(root, path, (text, eol) => text.replace(LOADS_APP, `${RAILS_LINE}${eol}$&`)))
    else todo.add(`For a database per worker, add ${RAILS_LINE} to ${path}, before config/environment`)
  }
  return { changes: [...changes.values()], todo: [...todo] }
}

/** A user's config has not been checked yet. */
function commandOf(suite: SuiteConfig | undefined): string {
  const run = typeof suite === 'object' ? suite?.run : suite
  return typeof run === 'string' ? run : ''
}
