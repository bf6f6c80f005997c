import { chmodSync, existsSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { sandbox } from '../support/sandbox.ts'
import { ask, project } from '../support/services.ts'

const read = (checkout, file) => readFileSync(join(checkout.path, file), 'utf8')

describe('a new worktree', () => {
  test('gets its env files before they are read, once, and keeps its own', async () => {
    const files = { ...project({ envFile: ['.env', './.env.local', '.env.none'] }), '.gitignore': '.env*' }
    const main = sandbox().repository(files).write({ '.env': 'A=main\nB=main', '.env.local': 'B=local' })
    chmodSync(join(main.path, '.env'), 0o600)
    const worktree = main.worktree('new').write({ '.env.local': 'B=mine' })
    const { stdout, stderr } = await worktree.harness('up', '--json', { env: { GIT_DIR: join(main.path, '.git') } })
    expect((await ask(JSON.parse(stdout).services.api.url)).env).toMatchObject({ A: 'main', B: 'mine' })
    expect(stderr).toContain('Copied .env from the main checkout')
    expect(statSync(join(worktree.path, '.env')).mode & 0o777).toBe(0o600)
    rmSync(join(worktree.path, '.env'))
    await worktree.json('up')
    expect(existsSync(join(worktree.path, '.env'))).toBe(false)
  })

  test('gets the ignored files that .worktreeinclude names, and no others', async () => {
    const main = sandbox().repository({
      ...project(),
      '.gitignore': '*.key\ncerts/\nnode_modules\n.claude\nother.log',
      '.worktreeinclude': '\uFEFF# Secrets\r\n*.key \r\n!old.key\r\n\r\ncerts/dev/\r\nnotes.txt\r\n',
    })
    const wanted = ['config/ma ster é.key', ':odd.key', 'certs/dev/a.pem']
    const unwanted = ['old.key', 'certs/live/a.pem', 'notes.txt', 'other.log', 'node_modules/a/test.key']
    main.write(Object.fromEntries([...wanted, ...unwanted].map((file) => [file, file])))
    main.worktree('sibling', join(main.path, '.claude/worktrees/sibling')).write({ 'sibling.key': '' })
    const worktree = main.worktree('new', join(main.path, '.claude/worktrees/new'))
    await worktree.json('up')
    expect(wanted.map((file) => read(worktree, file))).toEqual(wanted)
    expect([...unwanted, '.claude'].filter((file) => existsSync(join(worktree.path, file)))).toEqual([])
    expect(worktree.git('status', '--porcelain')).toBe('')

    await worktree.write({ '.worktreeinclude': 'other.log' }).json('up')
    expect(read(worktree, 'other.log')).toBe('other.log')
  })

  test('gets an ignored config, and neither shares nor writes through links', async () => {
    const box = sandbox()
    const main = box.repository({ '.gitignore': 'harness.config.yaml\nserver.js\n*.key' })
    main.write({ ...project(), '.worktreeinclude': '*', 'a.key': 'a', 'shared/b.key': 'b' })
    symlinkSync('a.key', join(main.path, 'relative.key'))
    symlinkSync(join(main.path, 'a.key'), join(main.path, 'absolute.key'))
    const worktree = main.worktree('new')
    const elsewhere = box.at(join(box.dir, 'elsewhere')).write({ kept: '' })
    symlinkSync(elsewhere.path, join(worktree.path, 'shared'))
    await worktree.json('up')
    expect(readlinkSync(join(worktree.path, 'relative.key'))).toBe('a.key')
    worktree.write({ 'absolute.key': 'changed' })
    expect(read(main, 'a.key')).toBe('a')
    expect(readdirSync(elsewhere.path)).toEqual(['kept'])
  })
})
