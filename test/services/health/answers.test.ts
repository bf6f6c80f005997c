import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { faultOf } from '../../../lib/services/health/answers.ts'

test('a frozen server is at fault, unless it has never answered a silent client', async () => {
  const script = `const server = require('net').createServer().listen(0, '127.0.0.1', () => console.log(server.address().port))`
  const server = spawn(process.execPath, ['-e', script], { env: {} })
  onTestFinished(() => void server.kill('SIGKILL'))
  const port = Number(await once(server.stdout, 'data'))
  server.kill('SIGSTOP')
  const fault = (responds) => faultOf({ port, status: { address: '127.0.0.1', check: { responds } } })
  expect(await fault(true)).toMatchObject({ what: `takes no connections on port ${port}` })
  expect(await fault(false)).toBe('unknown')
})
