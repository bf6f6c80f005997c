import { mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { commandOf } from '../../lib/env/commands.ts'
import { foreignPackages } from '../../lib/env/foreign-packages.ts'
import { withoutOtherCheckouts } from '../../lib/env/other-checkouts.ts'
import { findWorktree } from '../../lib/worktree/worktree.ts'
import { sandbox } from '../support/sandbox.ts'
import { projectIn } from './support.ts'

const SITE = 'lib/python3.12/site-packages'

function checkouts(files = {}) {
  const box = sandbox()
  const main = box.repository({ '.gitignore': 'node_modules\n.venv\ntrees\n', ...files })
  return { box, main, nested: main.worktree('inner', `${main.path}/trees/inner`), beside: main.worktree('shop-two') }
}

function link(target, checkout, path) {
  mkdirSync(dirname(join(checkout.path, path)), { recursive: true })
  symlinkSync(target, join(checkout.path, path))
}

async function faultOf(checkout, text, env) {
  const project = await projectIn(checkout)
  const [fault] = foreignPackages(project, [[commandOf(project, 'test', text, env)]])
  return fault && `${fault.message}. ${fault.hint}`
}

test('a path belongs to the innermost checkout that holds it, through links too', () => {
  const { box, main, nested, beside } = checkouts({ 'src/a': '' })
  symlinkSync(main.path, `${box.dir}/alias`)
  const [inMain, inNested, inBeside] = [main, nested, beside].map(({ path }) => `${path}/bin`)
  const given = {
    PATH: [inMain, inNested, inBeside, '/usr/bin', 'bin'].join(':'),
    PYTHONPATH: `${box.dir}/alias/src`,
    KEY_PATH: inMain,
  }
  const keptIn = ({ path }) => withoutOtherCheckouts({ ...given }, findWorktree(path))
  expect(keptIn(main)).toEqual({ ...given, PATH: `${inMain}:/usr/bin:bin` })
  expect(keptIn(nested)).toEqual({ KEY_PATH: inMain, PATH: `${inNested}:/usr/bin:bin` })
  expect(keptIn(beside)).toEqual({ KEY_PATH: inMain, PATH: `${inBeside}:/usr/bin:bin` })
})

test("Node's packages are refused where they would come from another checkout", async () => {
  const { main, nested, beside } = checkouts({
    'package.json': { workspaces: ['packages/*'], dependencies: { pad: '1', absent: '1', 'worktree-harness': '1' } },
    'package-lock.json': {},
    'packages/cart/package.json': { name: '@shop/cart' },
  })
  main.write({ 'node_modules/worktree-harness/index.js': '', 'node_modules/undeclared/index.js': '' })
  expect(await faultOf(nested, 'node .')).toBeUndefined()
  main.write({ 'node_modules/pad/index.js': '' })
  expect(await faultOf(nested, 'make test')).toMatch(/^The package pad would come from .* Run npm ci\./)
  expect([await faultOf(nested, 'pytest'), await faultOf(beside, 'node .')]).toEqual([undefined, undefined])

  link(`${main.path}/node_modules`, beside, 'node_modules')
  expect(await faultOf(beside, 'node .')).toBeUndefined()
  link('../../packages/cart', main, 'node_modules/@shop/cart')
  expect(await faultOf(beside, 'node .')).toMatch(/@shop\/cart .* rm \S+shop-two\/node_modules, then run npm ci/)

  nested.write({ 'node_modules/pad/index.js': '' })
  expect(await faultOf(nested, 'node .')).toContain('@shop/cart')
  link('../../packages/cart', nested, 'node_modules/@shop/cart')
  expect([await faultOf(nested, 'node .'), await faultOf(main, 'node .')]).toEqual([undefined, undefined])
})

test("an editable install of another checkout's code is refused, in the environment that Python would use", async () => {
  const { box, main, nested, beside } = checkouts({ 'src/shop/__init__.py': '' })
  onTestFinished(() => void vi.unstubAllEnvs())
  main.write({ '.venv/bin/python': '', [`.venv/${SITE}/shop.pth`]: `${main.path}/src\n` })
  vi.stubEnv('VIRTUAL_ENV', `${main.path}/.venv`)
  expect([await faultOf(main, 'pytest'), await faultOf(nested, 'pytest')]).toEqual([undefined, undefined])

  link(`${main.path}/.venv`, beside, '.venv')
  expect(await faultOf(beside, 'pytest')).toMatch(/import \S+shop\/src from another checkout.* rm \S+shop-two\/\.venv/)
  expect([await faultOf(beside, 'pytest', { PYTHONPATH: 'src' }), await faultOf(beside, 'jest')]).toEqual([
    undefined,
    undefined,
  ])

  box
    .at(box.dir)
    .write({ [`venv/${SITE}/__editable___shop_finder.py`]: `MAPPING = {'shop': '${nested.path}/src/shop'}` })
  vi.stubEnv('VIRTUAL_ENV', `${box.dir}/venv`)
  rmSync(`${main.path}/.venv`, { recursive: true })
  expect(await faultOf(main, 'python -m unittest')).toContain('trees/inner/src/shop')
  expect(await faultOf(nested, 'python -m unittest')).toBeUndefined()
})

test("a nested worktree is refused until it has its packages, and then runs nothing of its parent's", async () => {
  const report = (file) => `echo "$(tool) $VIRTUAL_ENV \${NODE_PATH-unset}" > ${file}`
  const { main, nested } = checkouts({
    'package.json': { dependencies: { pad: '1' } },
    'harness.config.yaml': {
      setup: `command -v tool > setup; echo "\${VIRTUAL_ENV-unset}" >> setup`,
      services: { job: { run: report('service'), ready: { exit: 0 } } },
      test: report('test'),
    },
  })
  main.write({ 'node_modules/pad/index.js': '', '.venv/bin/tool': '#!/bin/sh\necho main' })
  const venv = `${main.path}/.venv`
  const shell = {
    env: { PATH: `${venv}/bin:${process.env.PATH}`, VIRTUAL_ENV: venv, NODE_PATH: `${main.path}/node_modules` },
  }
  expect(await nested.harness('test', shell)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(
      /left out of NODE_PATH, VIRTUAL_ENV[^]*✗ The package pad would come from another checkout/,
    ),
  })
  nested.write({ 'node_modules/pad/index.js': '', '.venv/bin/tool': '#!/bin/sh\necho own' })
  await nested.harness('test', shell)
  await nested.harness('exec', 'sh', '-c', report('exec'), shell)
  const read = (file) => readFileSync(join(nested.path, file), 'utf8')
  expect(read('setup')).toBe('unset\n')
  for (const file of ['test', 'service', 'exec']) expect(read(file)).toBe(`own ${nested.path}/.venv unset\n`)
})
