import { mkdirSync } from 'node:fs'
import { expect, onTestFinished, test, vi } from 'vitest'
import { loadProject } from '../../lib/config/load.ts'
import { silent } from '../../lib/errors/progress.ts'
import { fixedVariables } from '../../lib/env/fixed-addresses.ts'
import { mentionVariables } from '../../lib/env/mentions.ts'
import { worktreeDir } from '../../lib/ownership/folders.ts'
import { findWorktree } from '../../lib/worktree/worktree.ts'
import { sandbox } from '../support/sandbox.ts'
import { project } from '../support/services.ts'

test.each([
  ['http://localhost:3000/callback', 'localhost:3000'],
  ['postgres://app:hunter2@127.0.0.1:5432/app', '127.0.0.1:5432'],
  ['https://example.com,http://[::1]:8080', '[::1]:8080'],
  ['redis://localhost/1', 'localhost'],
  ['localhost', undefined],
  ['http://localhost', undefined],
  ['http://localhost:${PORT}', undefined],
  ['noreply@localhost', undefined],
  ['http://notlocalhost:3000', undefined],
  ['postgres://localhost:1234@db.example/app', undefined],
])('the fixed address in %s is %s', (value, address) => {
  expect(fixedVariables({ X: value })[0]?.address).toBe(address)
})

test('a host and a port in two variables are one address', () => {
  const variables = { DB_HOST: 'localhost', DB_PORT: '5432', SMTP_HOST: 'mail.example', SMTP_PORT: '25' }
  expect(fixedVariables(variables)).toEqual([{ name: 'DB_PORT', address: 'localhost:5432' }])
  expect(fixedVariables({ DB_HOSTNAME: '127.0.0.1', DB_PORT: '81', APP_PORT: '80' })).toEqual([
    { name: 'DB_PORT', address: '127.0.0.1:81' },
  ])
})

test('each variable is mentioned once, to someone who listens, unless harness sets it anyway', async () => {
  const box = sandbox()
  vi.stubEnv('HARNESS_HOME', box.home)
  onTestFinished(() => void vi.unstubAllEnvs())
  const overridden = ['API_URL', 'ORIGIN', 'DATABASE_URL'].map((name) => `${name}=http://localhost:3000\n`).join('')
  const repo = box.repository(
    project({ envFile: '.env', env: { ORIGIN: '${API_URL}' }, database: { engine: 'sqlite' } }),
  )
  const worktree = findWorktree(repo.path)
  mkdirSync(worktreeDir(worktree), { recursive: true })
  const notices = []
  const open = async (text, progress = { ...silent, notice: (message) => notices.push(message) }) => {
    repo.write({ '.env': overridden + text })
    mentionVariables(await loadProject(worktree), progress)
    return notices.splice(0)
  }
  const cache = 'CACHE=redis://:hunter2@localhost:6379\n'
  expect(await open('')).toEqual([])
  await open(cache, silent)
  expect(await open(cache)).toEqual([expect.stringContaining('address in CACHE (localhost:6379). ')])
  expect(await open(cache)).toEqual([])
  expect(await open(`${cache}MAIL=localhost:1025`)).toEqual([expect.stringContaining('in MAIL (localhost:1025). ')])
})
