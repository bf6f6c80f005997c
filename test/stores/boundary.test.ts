import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { globSync } from 'tinyglobby'
import { expect, test } from 'vitest'
import * as engines from '../../lib/stores/engines.ts'
import { root } from '../support/sandbox.ts'

/** The list itself, and the servers that an app may connect to, whether or not harness has an engine for them. */
const LISTS = ['lib/stores/engines.ts', 'lib/isolation/servers.ts']

test.each(Object.entries(engines))(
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
