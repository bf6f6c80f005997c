import { mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { sandbox } from '../support/sandbox.ts'
import { ask, project, SERVER } from '../support/services.ts'

const read = (checkout, file) => readFileSync(join(checkout.path, file), 'utf8')
const actions = ({ files }) => Object.fromEntries(files.map(({ path, action }) => [path, action]))

const APP = {
  'package.json': { scripts: { dev: 'PORT=3000 node server.js', test: 'node --test' } },
  'server.js': SERVER,
  'app.test.js': `require('node:test')('has its env file', () => require('node:assert').equal(process.env.KEY, 'mine'))`,
  '.env.example': 'KEY=example\nAPP_ORIGIN=http://localhost:3000',
  '.gitignore': '.env\nnode_modules',
}

function linkHarness(box, dir) {
  mkdirSync(dir, { recursive: true })
  symlinkSync(box.bin, join(dir, 'harness'))
  return dir
}

describe('init', () => {
  test("a new worktree comes up and gets a verdict, through the main checkout's harness", async () => {
    const box = sandbox()
    const main = box.repository(APP).write({ '.env': 'KEY=mine' })
    linkHarness(box, join(main.path, 'node_modules/.bin'))
    await main.json('init')
    const worktree = main.commit().worktree('with space')
    const stack = JSON.parse((await worktree.run('bin/harness', ['up', '--json'])).stdout)
    expect((await ask(stack.services.web.url)).env).toMatchObject({ KEY: 'mine', APP_ORIGIN: stack.browserUrl })
    const verdict = await main.run(join(worktree.path, 'bin/test'), ['--json'])
    expect(JSON.parse(verdict.stdout)).toMatchObject({ verdict: 'passed', passed: 1 })
    expect(worktree.git('status', '--porcelain')).toBe('')
  })

  test('a half-written npm install is replaced, and a finished one updated in place', async () => {
    const repo = sandbox().repository({ 'package.json': { dependencies: { part: 'file:part.tgz' } } })
    repo.write({ 'package/package.json': { name: 'part', version: '1.0.0' }, 'package/index.js': 'whole' })
    const options = { env: { npm_config_offline: 'true', npm_config_cache: join(repo.path, '../npm-cache') } }
    await repo.run('sh', ['-c', 'tar czf part.tgz package && npm install --package-lock-only'], options)
    await repo.json('init')
    await repo.write({ 'node_modules/part/package.json': read(repo, 'package/package.json') }).harness('setup', options)
    expect(read(repo, 'node_modules/part/index.js')).toBe('whole')
    repo.write({ 'node_modules/.cache/kept': 'kept', 'package-lock.json': `${read(repo, 'package-lock.json')}\n` })
    await repo.harness('setup', options)
    expect(read(repo, 'node_modules/.cache/kept')).toBe('kept')
    expect(read(repo, 'node_modules/.package-lock.json')).toContain('node_modules/part')
  })

  test('bin/harness falls back to PATH, past copies of itself, and else says how to install', async () => {
    const box = sandbox()
    const repo = box.repository()
    await repo.json('init')
    const tools = join(box.dir, 'tools')
    mkdirSync(tools)
    symlinkSync(process.execPath, join(tools, 'node'))
    const PATH = [join(repo.path, 'bin'), tools, '/usr/bin', '/bin'].join(delimiter)
    const missing = await repo.run('bin/harness', ['--version'], { env: { PATH } })
    expect(missing).toMatchObject({ exitCode: 127, stderr: expect.stringContaining('npm install') })
    linkHarness(box, tools)
    expect((await repo.run('bin/harness', ['--version'], { env: { PATH } })).stdout).toMatch(/^\d+\./)
  })

  test('--dry-run shows the config and writes nothing, and a second run changes nothing', async () => {
    const repo = sandbox().repository(APP)
    const all = ['init', '--agent', 'claude', 'cursor', '--agent', 'conductor']
    expect((await repo.harness(...all, '--dry-run')).stdout).toMatch(/would create +bin\/test[^]*run: node server\.js/)
    expect(repo.git('status', '--porcelain')).toBe('')
    await repo.json(...all)
    expect(read(repo, 'CLAUDE.md')).toBe('@AGENTS.md\n')
    expect(JSON.parse(read(repo, '.cursor/worktrees.json'))).toEqual({ 'setup-worktree': ['bin/harness setup'] })
    expect(read(repo, '.conductor/settings.toml')).toContain('run = "bin/harness up --attach"')
    repo.commit()
    expect((await repo.harness(...all)).stdout).toContain('Nothing to change')
    expect(repo.git('status', '--porcelain')).toBe('')
  })

  test("--outside-sandbox adds each tool's own rule once, says what that means, and is never the default", async () => {
    const repo = sandbox().repository({
      ...APP,
      '.claude/settings.json': { sandbox: { excludedCommands: ['docker *'] } },
    })
    const agents = ['init', '--agent', 'claude', 'codex', 'cursor']
    const excluded = () => JSON.parse(read(repo, '.claude/settings.json')).sandbox.excludedCommands
    const paths = Object.keys(actions(await repo.json(...agents)))
    expect([excluded(), paths.filter((path) => /rules|permissions/.test(path))]).toEqual([['docker *'], []])
    expect(read(repo, '.codex/hooks.json')).toContain('harness hook pre-tool-use')

    expect((await repo.harness(...agents, '--outside-sandbox')).stderr).toContain('can run anything on this machine')
    expect(excluded()).toEqual(expect.arrayContaining(['docker *', 'bin/harness *', 'bin/test', 'bin/test *']))
    expect(read(repo, '.codex/rules/harness.rules')).toContain('prefix_rule')
    expect(JSON.parse(read(repo, '.cursor/permissions.json')).terminalAllowlist).toContain('bin/test')
    expect((await repo.harness(...agents, '--outside-sandbox')).stdout).toContain('Nothing to change')
    expect((await repo.harness('init', '--outside-sandbox')).exitCode).toBe(2)
  })

  test("keeps the user's files, and adds to others without touching a byte", async () => {
    const mine = { '.harnessrc': 'test: make', 'bin/test': 'make test', '.worktreeinclude': 'a' }
    const notes = '\uFEFF# Notes\r\n\r\nBe  brief.'
    const settings = '{ "env": { "BASH_MAX_TIMEOUT_MS": "1" }, "hooks": { "PreToolUse": [{ "matcher": "Edit" }] } }'
    const repo = sandbox().repository({ ...mine, 'AGENTS.md': notes, '.claude/settings.json': settings })
    symlinkSync('AGENTS.md', join(repo.path, 'CLAUDE.md'))
    const report = await repo.json('init', '--agent', 'claude')
    expect(actions(report)).toMatchObject({ '.harnessrc': 'kept', 'bin/test': 'kept', 'AGENTS.md': 'updated' })
    expect(Object.keys(mine).map((file) => read(repo, file))).toEqual(Object.values(mine))
    expect(read(repo, 'CLAUDE.md').split('\r\n\r\n<!-- harness:start -->\r\n')).toEqual([
      notes,
      expect.stringContaining('`bin/harness test`'),
    ])
    expect(JSON.parse(read(repo, '.claude/settings.json'))).toMatchObject({
      env: { BASH_MAX_TIMEOUT_MS: '1', BASH_DEFAULT_TIMEOUT_MS: '600000' },
      hooks: { PreToolUse: [{ matcher: 'Edit' }, { matcher: 'Bash' }] },
    })
  })

  test.each([
    ['.claude/settings.json', '{\n"env": }', 'line 2'],
    ['.claude/settings.json', '{"hooks": []}', 'hooks must be an object'],
    ['.conductor/settings.toml', '[scripts', 'line 1'],
    ['package.json', '{"scripts": ', 'package.json'],
    ['web/package.json', '{"scripts": ', 'web/package.json'],
    ['compose.yaml', 'services: [', 'compose.yaml'],
    ['bin', '', 'bin is a file'],
  ])('a faulty %s is named, and nothing is written', async (file, content, cause) => {
    const repo = sandbox().repository({ [file]: content })
    const { exitCode, stderr } = await repo.harness('init', '--agent', 'claude', 'conductor')
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining(cause)])
    expect(repo.git('status', '--porcelain')).toBe('')
  })

  test('ignores what the project makes, where there is no .gitignore', async () => {
    const repo = sandbox().repository({ 'backend/manage.py': '', 'backend/shop/settings.py': 'db.backends.sqlite3' })
    await repo.json('init')
    expect(read(repo, '.gitignore')).toBe('__pycache__/\ndb.sqlite3\n')
  })

  test('says when git would hide what it wrote, or commit a secret', async () => {
    const { todo } = await sandbox()
      .repository({ ...APP, '.gitignore': 'bin/' })
      .json('init')
    expect(todo).toEqual(['Add to .gitignore: .env', expect.stringContaining('git add --force bin/harness bin/test')])
  })
})

describe('init --example', () => {
  test('lays out the app beside the files that installing harness made', async () => {
    const manifest = { name: 'mine', devDependencies: { 'worktree-harness': '1' } }
    const repo = sandbox().repository({
      'package.json': manifest,
      '.gitignore': 'node_modules/\n',
      'README.md': 'Mine',
    })
    expect(actions(await repo.json('init', '--example'))).toMatchObject({
      'seeds/populated.sql': 'created',
      'bin/test': 'created',
      'README.md': 'unchanged',
    })
    const merged = JSON.parse(read(repo, 'package.json'))
    expect(merged).toMatchObject({ ...manifest, scripts: { start: 'harness up' } })
    expect(merged.dependencies).toEqual({ jiti: expect.any(String), pg: expect.any(String) })
    expect(read(repo, '.gitignore')).toMatch(/^node_modules\/\n\ntest-results/)
    expect(Object.keys((await repo.json('ports')).services)).toEqual(['api', 'web'])
    expect((await repo.harness('init', '--example')).stdout).toContain('Nothing to change')
  })

  test.each(['tsconfig.json', '.harnessrc'])("refuses a folder with another app's %s", async (file) => {
    const repo = sandbox().repository({ [file]: { name: 'other' } })
    const { exitCode, stderr } = await repo.harness('init', '--example')
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining(`${file} is in the way`)])
    expect(repo.git('status', '--porcelain')).toBe('')
  })
})

describe("Claude Code's hooks", () => {
  async function hooked() {
    const box = sandbox()
    const main = box.repository({ ...project(), '.gitignore': 'node_modules' })
    linkHarness(box, join(main.path, 'node_modules/.bin'))
    await main.json('init', '--agent', 'claude')
    const worktree = main.commit().worktree('task', join(main.path, '.claude/worktrees/task'))
    const { hooks } = JSON.parse(read(main, '.claude/settings.json'))
    const fire = (event, command, cwd = worktree.path) =>
      main.run('sh', ['-c', hooks[event][0].hooks[0].command], {
        env: { CLAUDE_PROJECT_DIR: main.path },
        input: JSON.stringify({ cwd, tool_input: { command } }),
      })
    return { worktree, fire, outside: dirname(main.path) }
  }

  test("SessionStart describes the stack of the payload's worktree, with addresses only while it runs", async () => {
    const { worktree, fire } = await hooked()
    const stopped = (await fire('SessionStart')).stdout
    expect(stopped).toMatch(/shop\/task.* stopped/)
    expect(stopped).not.toContain('http')
    const { services } = await worktree.json('up')
    expect((await fire('SessionStart')).stdout).toContain(services.api.url)
  })

  test('input that is not JSON gets a clear error, and denies nothing', async () => {
    const { worktree } = await hooked()
    expect(await worktree.harness('hook', 'pre-tool-use', { input: 'npm test' })).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining("The hook's input is not valid JSON"),
    })
  })

  test('PreToolUse denies raw tests and approval, and nothing else', async () => {
    const { worktree, fire, outside } = await hooked()
    expect(await fire('PreToolUse', 'npm test')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('bin/test'),
    })
    expect(await fire('PreToolUse', 'bin/harness approve --yes')).toMatchObject({ exitCode: 2 })
    expect(await fire('PreToolUse', 'bin/test')).toMatchObject({ exitCode: 0, stdout: '', stderr: '' })
    expect((await fire('PreToolUse', 'npm test', outside)).exitCode).toBe(0)
    worktree.write({ 'harness.config.yaml': '[' })
    expect((await fire('PreToolUse', 'npm test')).exitCode).toBe(1)
  })
})
