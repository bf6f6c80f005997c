import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { openSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { psSystem } from '../../lib/process/system/ps.ts'
import { system as native } from '../../lib/process/system/system.ts'
import { useMacTools } from '../support/macos.ts'
import { needs } from '../support/needs.ts'
import { eventually } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'

const LISTENER = `const listen = (host) => new Promise((resolve) => require('net').createServer().listen(0, host, function () { resolve(this.address().port) }))
Promise.all([listen('127.0.0.1'), listen('::1')]).then((ports) => console.log(JSON.stringify(ports)))`

async function listener(file = '/dev/null') {
  const stdio = ['ignore', 'pipe', 'ignore', ...Array(20).fill('ignore'), openSync(file, 'w')]
  const options = { detached: true, env: { MARK: 'real' }, stdio }
  const child = spawn(process.execPath, ['-e', LISTENER, 'MARK=argument'], options)
  onTestFinished(() => void child.kill())
  return { pid: child.pid, ports: JSON.parse((await once(child.stdout, 'data')).join('')) }
}

needs('ps and lsof', 'command -v ps && command -v lsof')

describe.each(process.platform === 'linux' ? ['/proc', 'ps'] : ['native'])('%s', (name) => {
  const systemIn = (box) => (name === 'ps' ? psSystem(useMacTools(box).dir) : native)

  test('tells all about a process', async () => {
    const system = systemIn(sandbox())
    const self = system.identify(process.pid)
    const { pid, ports } = await listener()
    const id = system.identify(pid)

    const entry = (await system.processes(self)).find((other) => other.pid === pid)
    expect(entry).toMatchObject({ pid, parent: process.pid, group: pid })
    const reused = { pid, started: entry.started - 5000 }
    expect([system.isSame(entry, id), system.isSame(entry, reused)]).toEqual([true, false])
    expect(await system.running([id, reused])).toEqual([id])
    expect([...system.variables([entry], 'MARK')]).toEqual([[pid, 'real']])
    expect((await system.commands([pid])).get(pid)).toContain('MARK=argument')
    expect(new Set(await system.listeners([pid]))).toEqual(new Set(ports.map((port) => ({ pid, port }))))
    expect([await system.listenerInGroup(pid, ports[0]), await system.listenerInGroup(pid, 9)]).toEqual([
      pid,
      undefined,
    ])
    expect(new Set(await system.sockets([pid]))).toEqual(new Set(ports.map((port) => ({ pid, port }))))
    for (const [peer, host] of [
      [ports[0], '127.0.0.1'],
      [ports[0], '::ffff:127.0.0.1'],
      [ports[1], '::1'],
    ]) {
      const client = connect(peer, host)
      await once(client, 'connect')
      expect(await system.sockets([process.pid])).toContainEqual({ pid: process.pid, port: client.localPort, peer })
      client.destroy()
    }
    expect(await system.listeners([pid], 9)).toEqual([])
    expect((await system.cpuTimes([pid])).get(pid)).toBeLessThan(process.uptime())
    expect(system.ageOf(entry)).toBeGreaterThan(-1)
    expect(system.ageOf(entry)).toBeLessThan(process.uptime() + 2)
    expect((await system.memory([pid])).get(pid)).toBeGreaterThan(1e6)
  })

  test('counts a zombie as gone', async () => {
    const system = systemIn(sandbox())
    const parent = spawn('sh', ['-c', 'sleep 0.5 & echo $!; exec sleep 600'])
    onTestFinished(() => void parent.kill())
    const zombie = system.identify(Number((await once(parent.stdout, 'data')).join('')))
    await eventually(async () => expect(await system.running([zombie])).toEqual([]))
    expect(process.kill(zombie.pid, 0)).toBe(true)
  })
})

test.each([
  ['the native way', native],
  ['lsof', psSystem()],
])("%s finds an orphan's descriptor", async (_, system) => {
  const file = join(sandbox().dir, 'a mark')
  const { pid } = await listener(file)
  expect([...(await system.descriptors([{ pid, parent: 1, group: pid, started: 0 }], 23))]).toEqual([[pid, file]])
})

test('a tool that fails with exit code 0, or is missing, gives no answer rather than an empty one', async () => {
  const box = sandbox()
  const tools = useMacTools(box)
  for (const tool of ['ps', 'lsof', 'sysctl']) tools.fail(tool)
  const { pid } = await listener()
  for (const system of [psSystem(tools.dir), psSystem(box.dir)]) {
    const answers = [system.processes(), system.running([system.identify(pid)]), system.commands([pid])]
    expect(await Promise.all([...answers, system.listeners([pid])])).toEqual(Array(4).fill(undefined))
    expect(system.boot()).toBe('')
  }
})
