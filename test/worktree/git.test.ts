import { expect, onTestFinished, test, vi } from 'vitest'
import { fileAt, listWorktrees, objectId } from '../../lib/worktree/git.ts'
import { sandbox } from '../support/sandbox.ts'

test('commits, files and worktrees are read from the folder that is named', async () => {
  const box = sandbox()
  const main = box.repository({ 'a b.txt': 'text\n', 'empty.txt': '' })
  const other = main.worktree('other')
  const commit = main.git('rev-parse', 'HEAD').trim()
  vi.stubEnv('GIT_DIR', `${box.repository({}, 'foreign').path}/.git`)
  onTestFinished(() => void vi.unstubAllEnvs())

  expect(await objectId(main.path, 'main^{commit}')).toBe(commit)
  for (const name of ['nowhere', '--all']) expect(await objectId(main.path, name)).toBeUndefined()
  const texts = await Promise.all(['a b.txt', 'empty.txt', 'none'].map((path) => fileAt(main.path, commit, path)))
  expect(texts).toEqual(['text\n', '', undefined])
  expect(await listWorktrees(other.path)).toEqual([
    { path: main.path, commit, branch: 'main' },
    { path: other.path, commit },
  ])
})

test('an answer that is lost on its way proves nothing', async () => {
  const mute = sandbox().repository({ git: '#!/bin/sh\n' }).path
  vi.stubEnv('PATH', mute)
  onTestFinished(() => void vi.unstubAllEnvs())
  await expect(fileAt(mute, 'HEAD', 'git')).rejects.toThrow('its answer was lost')
  await expect(listWorktrees(mute)).rejects.toThrow('its answer was lost')
})
