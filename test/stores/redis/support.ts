import { createClient } from '@redis/client'
import { onTestFinished } from 'vitest'
import { administer } from '../../../lib/stores/redis/connect.ts'

/** One command's answer, with its buffers as text. */
export async function ask(url, ...command) {
  const textOf = (reply) =>
    Array.isArray(reply) ? reply.map(textOf) : Buffer.isBuffer(reply) ? reply.toString() : reply
  return textOf(await administer(url, (send) => send(...command)))
}

/** A connection that stays open for the test, as an app's would. */
export async function connected(url) {
  const client = createClient({ url, socket: { reconnectStrategy: false } }).on('error', () => {})
  onTestFinished(() => (client.isOpen ? client.destroy() : undefined))
  return client.connect()
}

/** A step that runs the commands in a file. */
export const load = (file, variable = 'DATABASE_URL') => `redis-cli -u "$${variable}" < ${file}`
