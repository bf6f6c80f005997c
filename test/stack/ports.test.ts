import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { eventually } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { ask, project, stranger } from '../support/services.ts'

// These tests count on particular blocks being free, so they keep to a range that no other test's stacks use.
const ports = { start: 1100 }
const shop = (config) => project({ name: 'shop', ports, ...config })

test('the ports are a function of the names', async () => {
  const main = sandbox().repository(
    project({ ports: {}, services: { api: { run: 'x', ports: ['debug'] }, job: { run: 'x', port: false }, web: 'x' } }),
  )
  // h(fix-login) is 957 and h(shop) is 340, which make block 297.
  expect(await main.json('ports', '--name', 'fix-login')).toEqual({
    first: 22_970,
    moved: false,
    services: { api: 22_971, 'api.debug': 22_972, web: 22_973 },
  })
})

test.each(['127.0.0.1', '::1', '::'])('a stack moves off a port that another program holds on %s', async (host) => {
  const main = sandbox().repository(shop({ services: { api: { run: 'node server.js', ready: { http: '/' } } } }))
  const hashed = await main.json('ports')
  const other = await stranger(hashed.services.api, host)

  const first = await main.harness('up')
  expect(first.stderr).toContain(`moved to ${hashed.first + 10}`)
  expect(await main.json('ports')).toEqual({
    first: hashed.first + 10,
    moved: true,
    services: { api: hashed.first + 11 },
  })
  expect((await ask((await main.json('env')).API_URL)).cwd).toBe(main.path)
  expect(other.requests).toBe(0)

  await main.harness('down')
  expect((await main.harness('up')).stderr).toBe('')
})

test('a program that takes the port while the service boots is never counted as ready', async () => {
  // The folder's name is that of a container client, whose engine would listen on its behalf.
  const files = shop({ services: { api: 'echo booting; "$PWD/nap" 60' } })
  const main = sandbox().repository(files).worktree('fix-docker')
  await main.run('sh', ['-c', 'ln -s "$(command -v sleep)" nap'])
  const up = main.harness('up')
  await eventually(async () => expect((await main.harness('logs')).stdout).toContain('booting'))
  await stranger((await main.json('ports')).services.api)
  const { exitCode, stderr } = await up
  expect(stderr).toContain(`(pid ${process.pid})`)
  expect(exitCode).toBe(1)
})

test('two names that hash alike come up apart at the same instant, and never move again', async () => {
  const main = sandbox().repository(shop())
  const pair = [main.worktree('feat-30'), main.worktree('feat-58')]
  expect(await pair[0].json('ports')).toEqual(await pair[1].json('ports'))
  const blocks = (await Promise.all(pair.map((one) => one.json('up')))).map((stack) => stack.ports.first)
  expect(blocks[0]).not.toBe(blocks[1])
  for (const order of [
    [0, 1],
    [1, 0],
  ]) {
    await Promise.all(pair.map((one) => one.json('down')))
    for (const index of order) expect((await pair[index].json('up')).ports.first).toBe(blocks[index])
  }
})

test("a stopped worktree's block is skipped until that worktree is gone", async () => {
  const main = sandbox().repository(shop())
  const [first, second] = [main.worktree('feat-30'), main.worktree('feat-58')]
  await first.json('up')
  await first.json('down')
  expect((await second.json('ports')).moved).toBe(true)
  main.git('worktree', 'remove', first.path)
  expect((await second.json('up')).ports.moved).toBe(false)
})

test('a service that you run by hand on its reserved port moves nothing, until up is asked to start it', async () => {
  const main = sandbox().repository(shop({ services: { api: 'node server.js', web: 'node server.js' } }))
  const before = await main.json('up', 'api')
  await stranger(before.services.web.port)
  expect(await main.json('up', 'api')).toEqual(before)
  expect(await main.json('up')).toMatchObject({ state: 'ready', ports: { moved: true } })
})

test('a taken pinned port is an error that names the holder', async () => {
  const { port } = await stranger(0)
  const main = sandbox().repository(shop({ services: { api: { run: 'node server.js', port } } }))
  const { exitCode, stderr } = await main.harness('up')
  expect(stderr).toMatch(new RegExp(`Port ${port}.*node.*pid ${process.pid}`))
  expect(exitCode).toBe(1)
})

test('services keep their ports when others are added, and a tenth takes the next block', async () => {
  const main = sandbox().repository(shop())
  const { ports: block, services } = await main.json('up')
  const more = 'abcdefghi'.split('')
  await main
    .write(shop({ services: { first: { run: 'node server.js', ports: more }, api: 'node server.js' } }))
    .json('up')
  const after = (await main.json('ports')).services
  expect(after).toMatchObject({ api: services.api.port, first: block.first + 2, 'first.i': block.first + 12 })
  await expect(stranger(block.first + 10)).rejects.toThrow('EADDRINUSE')
})

test('checkouts with one name have their own ports, data and hosts', async () => {
  const box = sandbox()
  const main = box.repository(shop())
  const checkouts = [
    main,
    main.worktree('', join(box.dir, 'a/app')),
    main.worktree('', join(box.dir, 'b/app')),
    main.worktree('main'),
  ]
  cpSync(checkouts[1].path, join(box.dir, 'copy'), { recursive: true })
  cpSync(main.path, join(box.dir, 'clone'), { recursive: true })
  checkouts.push(box.at(join(box.dir, 'copy')), box.at(join(box.dir, 'clone')))

  const stacks = await Promise.all(checkouts.map((checkout) => checkout.json('up')))
  for (const facet of [(s) => s.ports.first, (s) => s.runtimeDir, (s) => new URL(s.browserUrl).hostname]) {
    expect(new Set(stacks.map(facet)).size).toBe(checkouts.length)
  }
  for (const [index, stack] of stacks.entries())
    expect((await ask(stack.services.api.url)).cwd).toBe(checkouts[index].path)
})
