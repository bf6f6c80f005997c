import { spawn } from 'node:child_process'
import { readFileSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { system } from '../../lib/process/system/system.ts'
import { unbuiltEdits } from '../../lib/stack/code/old-build.ts'
import { meaningOf } from '../../lib/stack/code/watcher.ts'
import { eventually } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { project, SERVER } from '../support/services.ts'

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

test("watch looks at once for an input's event, later for a new file, and never for other files", () => {
  const { path } = sandbox().repository({ 'src/code': '', 'src/other': '' })
  const events = [
    ['change', 'code'],
    ['rename', 'deleted'],
    ['rename', 'src'],
    ['change', null],
    ['rename', 'other'],
    ['change', 'other'],
    ['rename', 'gone'],
  ]
  const inputs = new Set([`${path}/src/code`, `${path}/src/deleted`])
  expect(events.map(([event, name]) => meaningOf(event, name, `${path}/src`, inputs))).toEqual([
    ...Array(4).fill('change'),
    'new file',
    'nothing',
    'nothing',
  ])
})

test('an edit is unbuilt only if a process runs an older build of that very source', async () => {
  const { path } = sandbox().repository({
    '.gitignore': 'dist\nout\nnode_modules',
    'api/src/main.ts': '',
    'api/src/cart/total.ts': '',
    'api/test/total.test.ts': '',
    'api/bin/plain.js': '// src/cart/total.ts',
    'api/dist/main.js': '',
    'api/dist/cart/total.js': '',
    'api/out/bundle.js': '// src/cart/total.ts',
    'api/node_modules/vite/cli.js': '// src/main.ts',
  })
  /** `written` gives the seconds from now at which files were written. All others are an hour old. */
  const isUnbuilt = async (program, written, { trustsBundles, argv0, saidAt = 3600 } = {}) => {
    const files = [
      'src/main.ts',
      'src/cart/total.ts',
      'test/total.test.ts',
      'bin/plain.js',
      'dist/main.js',
      'dist/cart/total.js',
      'out/bundle.js',
      'node_modules/vite/cli.js',
    ]
    const now = Date.now() / 1000
    for (const file of files) utimesSync(`${path}/api/${file}`, now, now + (written[file] ?? -3600))
    const child = spawn('sh', ['-c', 'read line', program], { argv0 })
    onTestFinished(() => void child.kill())
    return (
      (
        await unbuiltEdits(path, [system.identify(child.pid)], {
          complaint: { file: 'src/main.ts', number: (now + saidAt) * 1000 },
          trustsBundles,
        })
      ).length > 0
    )
  }
  const total = { 'src/cart/total.ts': -60 }
  expect(await isUnbuilt('dist/main', total)).toBe(true)
  expect(await isUnbuilt(`${path}/api/dist/main.js`, { ...total, 'dist/cart/total.js': -59 })).toBe(false)
  // It has been built, but the process is older than the edit.
  const unloaded = { 'src/cart/total.ts': 60, 'dist/cart/total.js': 61 }
  expect(await isUnbuilt('dist/main.js', unloaded)).toBe(true)
  expect(await isUnbuilt('dist/main.js', unloaded, { argv0: 'node --watch' })).toBe(false)
  expect(await isUnbuilt('dist/main.js', total, { argv0: 'node --watch', trustsBundles: true })).toBe(true)
  expect(await isUnbuilt('out/bundle.js', total, { trustsBundles: true })).toBe(false)
  expect(await isUnbuilt('dist/main.js', { 'test/total.test.ts': -60 })).toBe(false)
  expect(await isUnbuilt('out/bundle.js', total)).toBe(true)
  expect(await isUnbuilt('out/bundle.js', { 'src/main.ts': -60 })).toBe(false)
  expect(await isUnbuilt('out/bundle.js', { ...total, 'src/main.ts': -10 }, { saidAt: -30 })).toBe(false)
  expect(await isUnbuilt('out/deleted.js', total)).toBe(true)
  expect(await isUnbuilt('bin/plain.js', total)).toBe(false)
  expect(await isUnbuilt('node_modules/vite/cli.js', { 'src/main.ts': -60 })).toBe(false)
})

test('a failed build that leaves an earlier one running fails up, and shows in status until it is mended', async () => {
  const services = {
    api: { run: 'node dist/bundle.js', inputs: [] },
    compiler: { run: 'echo watching; exec tail -f dist/said', port: false, ready: { log: 'watching' }, inputs: [] },
  }
  const main = sandbox().repository({ ...project({ services }), '.gitignore': 'dist', 'src/cart.ts': '' })
  const build = () => main.write({ 'dist/bundle.js': `// src/cart.ts\n${SERVER}`, 'dist/said': '' })
  build()
  const { log } = (await main.json('up')).services.compiler
  main.write({ 'src/cart.ts': 'const =', 'dist/said': "src/cart.ts:1:7: ERROR: it doesn't parse\n" })
  await eventually(() => expect(readFileSync(log, 'utf8')).toContain('parse'))
  const fault = /✗ api runs old code, since its last build failed.*doesn't parse/s
  expect((await main.harness('status')).stdout).toMatch(fault)
  expect(await main.harness('up')).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(fault) })
  build()
  expect((await main.json('up')).state).toBe('ready')
})

test('up waits for a compiler that has said nothing yet, while an earlier build answers', async () => {
  const compiler = `for (const end = Date.now() + 1000; Date.now() < end; );
    console.log('src/cart.ts:1:7: ERROR: too late'); setInterval(() => {}, 1e6)`
  const main = sandbox().repository({
    ...project({ services: { api: 'node compiler.js & node dist/bundle.js' } }),
    '.gitignore': 'dist',
    'compiler.js': compiler,
    'dist/bundle.js': `// src/cart.ts\n${SERVER}`,
  })
  main.write({ 'src/cart.ts': 'const =' })
  expect(await main.harness('up')).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/old code.*too late/s) })
})
