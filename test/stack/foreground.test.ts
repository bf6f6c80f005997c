import { describe, expect, onTestFinished, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { eventually, isAlive } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { ask, project, SERVER } from '../support/services.ts'

const APP = `
import http.server, os, pdb, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        answer = 'supervised'
        if '--debug' in sys.argv: pdb.Pdb(nosigint=True).set_trace()
        self.send_response(200); self.end_headers(); self.wfile.write(('"%s"' % answer).encode())
http.server.HTTPServer(('127.0.0.1', int(os.environ['PORT'])), Handler).serve_forever()
`

describe('in a terminal', () => {
  needs('script and Python', 'script -qec "/usr/bin/python3 -V" /dev/null')

  test('pdb reads the keyboard, up leaves the service there, and Ctrl-C brings the supervised one back', async () => {
    const box = sandbox()
    const services = { api: '/usr/bin/python3 app.py', web: { run: 'node server.js', needs: ['api'] } }
    const main = box.repository({ ...project({ services }), 'app.py': APP })
    const terminal = main.run('script', ['-qec', `exec ${box.bin} foreground api -- --debug`, '/dev/null'])
    onTestFinished(() => void terminal.kill())
    let screen = ''
    terminal.stdout.on('data', (text) => (screen += text))
    await eventually(async () => expect((await main.json('status')).services.web.state).toBe('ready'), 30)

    const { api } = (await main.json('status')).services
    const answer = ask(api.url)
    await eventually(() => expect(screen).toContain('(Pdb)'))
    expect((await main.json('up')).services.api).toMatchObject({ state: 'starting', foreground: true })
    terminal.stdin.write('answer = "typed"\ncontinue\n')
    expect(await answer).toBe('typed')

    terminal.stdin.write('\x03')
    await terminal
    await eventually(async () => expect(await ask(api.url)).toBe('supervised'))
  })
})

test('what a killed foreground command leaves is ended, and the supervised service returns', async () => {
  const main = sandbox().repository(
    project({ services: { api: 'node server.js', job: { run: 'true', ready: { exit: 0 } } } }),
  )
  const { url } = (await main.json('up')).services.api
  const command = main.harness('foreground', 'api', { env: { WHERE: 'terminal' }, stdio: 'ignore' })
  const { pid } = await eventually(async () => {
    const answer = await ask(url)
    expect(answer.env.WHERE).toBe('terminal')
    return answer
  })
  command.kill('SIGKILL')
  await eventually(async () => expect((await ask(url)).env.WHERE).toBeUndefined())
  expect(isAlive(pid)).toBe(false)
  expect((await main.harness('foreground', 'job')).stderr).toContain('it is a one-off job')
})

test.each([
  ['any tracked file', undefined, 1],
  ['its inputs', ['server.js'], 0],
])('a suite is refused once %s changed under a service in a terminal, which goes on', async (_, inputs, afterNote) => {
  const config = { services: { api: { run: 'node server.js', inputs } }, test: { run: 'true', stack: 'worktree' } }
  const main = sandbox().repository({ ...project(config), 'notes.txt': '' })
  const { url } = (await main.json('up')).services.api
  const command = main.harness('foreground', 'api', { env: { WHERE: 'terminal' }, stdio: 'ignore' })
  onTestFinished(() => void command.kill())
  await eventually(async () => expect((await ask(url)).env.WHERE).toBe('terminal'))
  const { pid } = await ask(url)
  expect((await main.harness('test')).exitCode).toBe(0)
  main.write({ 'notes.txt': 'more' })
  expect((await main.harness('test')).exitCode).toBe(afterNote)
  main.write({ 'server.js': `${SERVER}\n` })
  // This gives the stack's plan the new version, and the terminal nothing.
  await main.json('up')
  expect((await main.harness('test')).stderr).toContain('api runs in a terminal, and its code has changed')
  expect((await ask(url)).pid).toBe(pid)
})
