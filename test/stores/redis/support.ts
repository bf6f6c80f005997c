import { createClient } from '@redis/client'
import { onTestFinished } from 'vitest'
import { administer } from '../../../lib/stores/redis/connect.ts'
import { playground } from '../../support/playground.ts'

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

/** A server that harness treats as somebody else's. */
export async function existingRedis() {
  const box = playground()
  const checkout = box.repository({ 'harness.config.yaml': { database: { engine: 'redis' } } })
  const { databaseUrl: url } = await checkout.json('up')
  await ask(url, 'SET', 'theirs', 'kept')
  const state = async () => [
    (await ask(url, 'INFO', 'keyspace')).match(/db\d+:keys=\d+/g),
    await ask(url, 'ACL', 'USERS'),
  ]
  return { url, state, close: box.close }
}
