import { mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { sharedDaemonName } from '../../lib/ownership/daemons.ts'
import { useMacTools } from '../support/macos.ts'
import { needs } from '../support/needs.ts'
import { eventually, isAlive, killIfAlive } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { ask, project } from '../support/services.ts'

function pidIn(checkout, file) {
  const pid = Number(/\d+/.exec(readFileSync(join(checkout.path, file), 'utf8')))
  onTestFinished(() => killIfAlive(pid))
  return pid
}

describe('with the real programs', () => {
  needs('tmux, ssh-agent and gpg-agent', 'command -v tmux && command -v ssh-agent && command -v gpg-connect-agent')

  test.each(process.platform === 'linux' ? ['native', 'ps'] : ['native'])(
    "%s: down leaves a tmux server that a service started, and all the user's work in it",
    async (system) => {
      const box = sandbox()
      if (system === 'ps') useMacTools(box)
      const socket = join(box.dir, 'tmux')
      const api = `tmux -S ${socket} new -d 'sleep 600'; exec node server.js`
      const main = box.repository(project({ services: { api } }))
      const tmux = (...args) => main.run('tmux', ['-S', socket, ...args])
      onTestFinished(() => tmux('kill-server'))
      const { services } = await main.json('up')
      await tmux(
        'new',
        '-d',
        `(setsid node -e 'setInterval(() => {}, 1000)' & echo $! > orphan); echo $$ > pane; exec sleep 600`,
      )
      await eventually(() => expect(readFileSync(join(main.path, 'pane'), 'utf8')).toMatch(/\d/))
      const mine = [pidIn(main, 'pane'), pidIn(main, 'orphan')]

      const { stderr } = await main.harness('down')
      expect([...mine, services.api.pid].map(isAlive)).toEqual([true, true, false])
      if (system === 'native') expect(stderr).toMatch(/^! Left tmux \(pid \d+\) running/)
      await main.json('up')
      expect((await main.harness('down')).stderr).toBe('')
    },
  )

  test("a daemon that the user starts in that tmux stays, and its sessions don't get the stopped stack", async () => {
    const box = sandbox()
    const socket = join(box.dir, 'tmux')
    const main = box.repository(project({ services: { api: `tmux -S ${socket} new -d 'sleep 600'; node server.js` } }))
    const tmux = (...args) => main.run('tmux', ['-S', socket, ...args])
    const inSession = async (line, file) => {
      await tmux('new', '-d', `${line}; sleep 600`)
      return eventually(() => /\d+/.exec(readFileSync(join(main.path, file), 'utf8'))[0])
    }
    onTestFinished(() => tmux('kill-server'))
    await main.json('up')
    await inSession(`env -i setsid -f sh -c 'echo $$ > pid; exec sleep 600'`, 'pid')
    const daemon = pidIn(main, 'pid')
    expect((await main.harness('down')).stderr).toContain(`Left sleep (pid ${daemon}) running`)
    expect(isAlive(daemon)).toBe(true)

    const port = await inSession(`node ${box.bin} exec sh -c 'echo $API_PORT > port'`, 'port')
    expect((await ask(`http://127.0.0.1:${Number(port)}`)).cwd).toBe(main.path)
  })

  test('a stack that is started inside a new tmux session still ends whole', async () => {
    const box = sandbox()
    const main = box.repository(project({ services: { api: 'setsid node server.js & sleep 600' } }))
    const tmux = (...args) => main.run('tmux', ['-S', join(box.dir, 'tmux'), ...args])
    onTestFinished(() => tmux('kill-server'))
    await tmux('new', '-d', `node ${box.bin} up; sleep 600`)
    await eventually(async () => expect((await main.json('status')).state).toBe('ready'))
    const { pid } = await ask((await main.json('status')).services.api.url)
    await main.json('down')
    expect(isAlive(pid)).toBe(false)
  })

  test('test leaves ssh-agent and gpg-agent, names them, and counts no leak', async () => {
    const main = sandbox().repository()
    const home = join(main.path, 'gpg')
    mkdirSync(home, 0o700)
    const run = `ssh-agent -a ssh.sock | grep -o 'PID=[0-9]*' > ssh.pid; gpg-connect-agent 'getinfo pid' /bye > gpg.pid`
    const { stdout, stderr } = await main.harness('test', '--run', run, { env: { GNUPGHOME: home } })
    expect([pidIn(main, 'ssh.pid'), pidIn(main, 'gpg.pid')].map(isAlive)).toEqual([true, true])
    expect(stderr.match(/Left \S+/g).toSorted()).toEqual(['Left gpg-agent', 'Left ssh-agent'])
    expect(stdout).not.toContain('leak')
  })

  test('test leaves a git gc that has gone into the background', async () => {
    const main = sandbox().repository()
    // gc starts each of its steps from this folder, so this holds it up once it has detached.
    main.write({ 'exec/git': '#!/bin/sh\n[ "$1" != repack ] || { echo $PPID > gc.pid; sleep 20; }' })
    const run = `git repack -q; git commit -q --allow-empty -m next; git repack -q
      GIT_EXEC_PATH=$PWD/exec git -c gc.autoPackLimit=1 gc --auto; until [ -s gc.pid ]; do sleep 0.02; done`
    const { stderr } = await main.harness('test', '--timeout', '20', '--run', run)
    const pid = Number(readFileSync(join(main.path, 'gc.pid'), 'utf8'))
    onTestFinished(() => void process.kill(-pid, 'SIGKILL'))
    expect([isAlive(pid), stderr]).toEqual([true, expect.stringContaining('Left git gc')])
  })

  test('a daemon in the foreground is a service like any other', async () => {
    const main = sandbox().repository(
      project({ services: { agent: { run: 'ssh-agent -D -a s & echo $! > pid; wait', port: false } } }),
    )
    await main.json('up')
    const pid = pidIn(main, 'pid')
    await main.json('down')
    expect(isAlive(pid)).toBe(false)
  })
})

test("a server that Gradle's daemon runs for the stack is its listener, and ends with it", async () => {
  const daemon = `require('node:fs').writeFileSync('daemon.pid', String(process.pid))
require('node:child_process').spawn(process.execPath, ['server.js'], { stdio: 'ignore' })
setInterval(() => {}, 1000)`
  const api = 'setsid node daemon.js org.gradle.launcher.daemon.bootstrap.GradleDaemon & sleep 600'
  const main = sandbox().repository({ ...project({ services: { api } }), 'daemon.js': daemon })
  const { pid } = await ask((await main.json('up')).services.api.url)
  const gradle = pidIn(main, 'daemon.pid')
  await main.json('down')
  expect([gradle, pid].map(isAlive)).toEqual([true, false])
})

test.each([
  ['SCREEN -dmS work', 'screen'],
  ['ssh: /home/me/.ssh/cm-git@example.com [mux]', 'an ssh master'],
  ['ssh -fNM -S /tmp/control example.com', 'an ssh master'],
  ['/opt/homebrew/bin/watchman --foreground --logfile=/tmp/log', 'watchman'],
  ['/usr/bin/sccache', 'sccache'],
  ['adb -L tcp:5037 fork-server server --reply-fd 4', 'adb'],
  ['/usr/lib/git-core/git gc --auto --quiet', 'git gc'],
  ['git -c gc.auto=1 maintenance run --auto --detach', 'git gc'],
  ['git fsmonitor--daemon run --detach --ipc-threads=8', "git's fsmonitor"],
  ['java -cp kotlin.jar org.jetbrains.kotlin.daemon.KotlinCompileDaemon --daemon-runFilesPath x', "Kotlin's daemon"],
  ['bazel(shop) --add-opens=java.base/java.lang=ALL-UNNAMED', "Bazel's server"],
  ['node /src/shop/node_modules/nx/src/daemon/server/start.js', "Nx's daemon"],
  ['/src/shop/node_modules/turbo-linux-64/bin/turbo --skip-infer daemon', "Turborepo's daemon"],
  ['/Applications/Android Studio.app/sdk/adb -L tcp:5037 fork-server server', 'adb'],
  ['/usr/bin/node /src/bin/watchman', undefined],
  ['ssh -fN -L 5432:db:5432 example.com', undefined],
  ['node /src/tmux/server.js', undefined],
  ['/src/fix-watchman/bin/server', undefined],
  ['sccache rustc main.rs', undefined],
  ['git daemon --port=9418', undefined],
  ['turbo run daemon', undefined],
])('%s is %s', (command, name) => expect(sharedDaemonName(command)).toBe(name))
