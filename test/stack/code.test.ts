import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { eventually } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { project } from '../support/services.ts'

/** A service that notes each of its starts, with the code that it read. */
const noting = (name, more = {}, file = 'src/code') => ({
  run: `echo ${name}:$(cat ${file}) >> ../starts; echo started; exec sleep 600`,
  port: false,
  ready: { log: 'started' },
  ...more,
})

function repository(config) {
  const box = sandbox()
  const main = box.repository({ ...project(config), 'src/code': 'one', 'notes.txt': '', '.gitignore': 'built' })
  let seen = 0
  /** The starts since it was last called. */
  const starts = () => {
    const all = readFileSync(join(box.dir, 'starts'), 'utf8').trim().split('\n')
    return all.slice(seen, (seen = all.length)).toSorted()
  }
  return { main, starts }
}

test('up, exec and stack: worktree restart just what has new code', async () => {
  const services = {
    declared: noting('declared', { inputs: 'src/**' }),
    reloads: noting('reloads', { inputs: [] }),
    unsaid: noting('unsaid'),
    misspelt: { run: 'true', ready: { exit: 0 }, inputs: 'scr/**' },
  }
  const { main, starts } = repository({ services, test: { run: 'true', stack: 'worktree' } })
  const after = async (...command) => {
    expect(await main.harness(...command)).toMatchObject({ exitCode: 0 })
    return starts()
  }
  expect((await main.harness('up')).stderr.match(/\S+ matches no file/g)).toEqual([
    'services.misspelt.inputs matches no file',
  ])
  expect(starts()).toEqual(['declared:one', 'reloads:one', 'unsaid:one'])
  expect(await after('test')).toEqual([])

  main.write({ 'src/code': 'two' })
  expect(await after('exec', 'true')).toEqual(['declared:two'])
  main.write({ 'src/new/file': '' })
  expect(await after('exec', 'true')).toEqual(['declared:two'])
  main.git('checkout', '--quiet', '--detach')
  main.write({ 'src/code': 'two' }).commit()
  expect(await after('up')).toEqual([])
  expect(await after('test')).toEqual(['unsaid:two'])

  main.git('rm', '--quiet', 'notes.txt')
  expect(await after('test')).toEqual(['unsaid:two'])
  main.git('checkout', '--quiet', '--force', 'main')
  expect(await after('up')).toEqual(['declared:one', 'unsaid:one'])
})

test('watch runs a job again as its inputs change, and then what needs it, after a failure too', async () => {
  const services = {
    build: {
      run: 'cat src/code src/*/more 2>/dev/null > built; ! grep bad built',
      ready: { exit: 0 },
      inputs: ['src/**'],
      watch: true,
    },
    api: noting('api', { needs: ['build'] }, 'built'),
    other: noting('other'),
  }
  const { main, starts } = repository({ services })
  await main.json('up')
  expect(starts()).toEqual(['api:one', 'other:one'])
  main.write({ 'src/code': 'bad' })
  await eventually(async () => expect((await main.json('status')).services.build.state).toBe('failed'))
  main.write({ 'src/code': 'two' })
  await eventually(() => expect(starts()).toEqual(['api:two']))
  main.write({ 'src/new/more': '+' })
  await eventually(() => expect(starts()).toEqual(['api:two+']))
  expect([(await main.json('up')).state, starts()]).toEqual(['ready', []])
  // A job may build something else from the same inputs.
  expect([(await main.json('restart', 'build')).state, starts()]).toEqual(['ready', ['api:two+']])
})
