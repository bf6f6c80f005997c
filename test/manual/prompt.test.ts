import { existsSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { browserProject } from '../support/browser.ts'
import { eventually } from '../support/processes.ts'
import { evidenceOf, openSession } from './sessions.ts'

const manual = {
  mint: `echo starting; node -e 'fetch(process.env.API_URL + "/minted-secret").then(() => console.log("minted-secret"))'`,
  helpers: {
    add: `node -e 'fetch(process.env.API_URL + "/add").then((r) => r.text()).then(console.log)'`,
    echo: 'printf "<%s>"',
  },
}

test('piped commands work without Playwright, and leave private, masked evidence that git ignores', async () => {
  const { repository, nothingLeft } = browserProject({ config: { manual }, packages: [] })
  const input = [
    '\uFEFFstatus\r',
    '',
    'helper add',
    'restart',
    'helper add',
    'credentials',
    'mint',
    'logs api 2',
    `helper echo "a b" $HOME ';' ""`,
    'reset nonesuch',
    'reset empty',
    'helper add',
    'exec echo "seed is $HARNESS_SEED"; cat; sleep 60 & exit 3',
    'screenshot',
    'stauts',
    'quit',
    'exec echo too late',
  ].join('\n')
  const { exitCode, stdout, stderr } = await repository.harness('manual', '--no-browser', { input })
  expect(exitCode, stderr).toBe(0)
  const [first, restarted, reset] = stdout.match(/^\{"seed".*/gm).map((line) => JSON.parse(line))
  expect([first, restarted, reset]).toMatchObject([{ count: 1 }, { count: 2 }, { count: 1, seed: 'empty' }])
  expect(restarted.pid).not.toBe(first.pid)
  expect(stdout).toMatch(/^Open http:\/\/localhost:\d+\/noisy\?token=token%2B/m)
  expect(stdout).toMatch(/token +token\+[\w-]+\n/)
  expect(stdout).toMatch(/link +http:.*token=minted-secret\n/)
  expect(stdout).toContain('api │ GET /add\napi │ GET /***\n<a b><$HOME><;><>')
  expect(stdout).toContain('seed is empty\n')
  expect(stdout).not.toContain('too late')
  expect(stderr.match(/^✗.*/gm)).toEqual([
    '✗ There is no seed nonesuch',
    '✗ The command exited with code 3',
    '✗ This session has no browser',
    '✗ There is no command stauts',
  ])

  const { dir, text, files } = evidenceOf(repository)
  expect(statSync(dir).mode & 0o777).toBe(0o700)
  expect(text('stack-1.log')).toContain('GET /***')
  expect(text('stack-2.log')).toContain('"seed":"empty"')
  expect(files.map(text).join()).not.toMatch(/token\+|token%2B|minted-secret/)
  expect(repository.git('status', '--porcelain')).toBe('')
  await nothingLeft()
})

test('an entry that needs a missing token says so, and a faulty one hides no minted token', async () => {
  const seeds = { empty: { entry: '/?token=${HARNESS_TOKEN}' }, minimal: { entry: '/${NONESUCH}' } }
  const { repository } = browserProject({ config: { manual, seeds }, packages: [] })
  const { stdout, stderr } = await repository.harness('manual', '--no-browser', { input: 'reset minimal\nmint\n' })
  expect(stderr).toContain('✗ seeds.empty.entry uses ${HARNESS_TOKEN}, but this stack has no token')
  expect(stderr).toContain('manual> mint\n✗ seeds.minimal.entry uses ${NONESUCH}')
  expect(stdout).toMatch(/token +minted-secret\n/)
})

test('--keep leaves only the last stack, which a sweep spares until the session ends', async () => {
  const { repository, nothingLeft } = browserProject()
  const { child, enter } = openSession(repository, ['--no-browser', '--keep', '--mode', 'other'])
  await enter('reset minimal')
  expect(await enter('reset --undo', 'reset --undo 2')).toMatch(/--undo\n[^]*seed populated[^]*seed minimal/)
  await repository.harness('sweep', '--all')
  child.stdin.end()
  await child
  expect(await repository.json('status', '--all')).toMatchObject([{ seed: 'minimal', mode: 'other', state: 'ready' }])
  await repository.harness('sweep', '--all')
  await nothingLeft()
})

test('a killed --keep leaves none of the stacks that it has set aside', async () => {
  const { repository, nothingLeft } = browserProject()
  const { child, enter } = openSession(repository, ['--no-browser', '--keep'])
  await enter('reset minimal')
  child.kill('SIGKILL')
  await child
  await eventually(async () => expect(await repository.json('status', '--all')).toMatchObject([{ seed: 'minimal' }]))
  await repository.harness('sweep', '--all')
  await nothingLeft()
})

test('a reset that fails keeps the old stack, and a signal cuts a slow one short', async () => {
  const { repository, nothingLeft } = browserProject()
  const { child, enter } = openSession(repository, ['--no-browser'])
  await enter()
  repository.write({ 'backend.cjs': 'throw new Error("broken")' })
  expect(await enter('reset', 'status')).toMatch(/Error: broken[^]*is ready/)
  repository.write({ 'backend.cjs': 'require("fs").writeFileSync("slow", ""); setInterval(() => {}, 1000)' })
  child.stdin.write('reset\n')
  await eventually(() => statSync(join(repository.path, 'slow')))
  child.kill('SIGTERM')
  expect((await child).stdout).toContain('The evidence is in manual-results/session-')
  await nothingLeft()
})

test('a deleted worktree is not brought back', async () => {
  const { repository, nothingLeft } = browserProject()
  const worktree = repository.worktree('gone')
  const { child, enter } = openSession(worktree, ['--no-browser'])
  await enter()
  rmSync(worktree.path, { recursive: true })
  expect((await child).exitCode).toBe(0)
  expect(existsSync(worktree.path)).toBe(false)
  await nothingLeft()
})

test.each(
  [
    { args: [], env: { DISPLAY: '', WAYLAND_DISPLAY: '' }, words: /no display[^]*--no-browser/, only: 'linux' },
    { args: ['--headless'], packages: [], words: /needs Playwright[^]*npm install/ },
    {
      args: ['--headless', '--video'],
      env: { PATH: '/nowhere', PLAYWRIGHT_BROWSERS_PATH: '/nowhere' },
      words: /ffmpeg/,
    },
    {
      args: ['--headless'],
      env: { PATH: '/nowhere', PLAYWRIGHT_BROWSERS_PATH: '/nowhere' },
      words: /no Chromium on PATH/,
    },
    { args: ['--no-browser', '--video'], words: /cannot be used with/ },
    { args: ['--seed', 'emty'], words: /Did you mean empty/ },
  ].filter(({ only = process.platform }) => only === process.platform),
)('$args says $words, and starts no stack', async ({ args, env, packages, words }) => {
  const { repository, starts, nothingLeft } = browserProject({ packages })
  const { failed, stderr } = await repository.harness('manual', ...args, { input: '', env: { ...env, NODE_PATH: '' } })
  expect([failed, stderr]).toEqual([true, expect.stringMatching(words)])
  expect([starts, join(repository.path, 'manual-results')].filter(existsSync)).toEqual([])
  await nothingLeft()
})
