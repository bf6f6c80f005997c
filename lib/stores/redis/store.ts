import { runProgram } from '../steps/program.ts'
import type { DatabaseStore, Guest } from '../store.ts'
import { urlOn, type RedisAddress } from './address.ts'
import { requireBinary } from './binary.ts'
import { administer } from './connect.ts'
import { dump } from './contents.ts'
import { endCopy, rememberSeed, resetCopy, startCopy, type CopyServer } from './copies.ts'
import { keeper } from './kept-server.ts'
import { privateBuilder } from './snapshot.ts'

/** A guest has no server, and is copied, reset and dropped with the first database. */
interface RedisCopy extends RedisAddress {
  server?: CopyServer
}

export const store: DatabaseStore<RedisCopy> = {
  variablesOf: ({ url }) => ({ DATABASE_URL: url }),
  builderOf: async (request) => privateBuilder(request),
  copy: async (request, snapshot, guest) => (guest ? guestAddress(guest) : startCopy(request, snapshot)),
  makeEmpty: async (request, guest) => (guest ? guestAddress(guest) : startCopy(request)),
  keeperOf: async () => keeper,
  runStep: runProgram,
  dump,
  watch: async () => [],

  /** A guest is one of the server's numbered databases, which are always there. */
  guests: {
    nameOf(_request, taken) {
      let number = 1
      while (taken.includes(`${number}`)) number++
      return `${number}`
    },
    addressOf: guestAddress,
    create: (_request, { url }) => administer(url, (send) => send<void>('PING')),
  },

  async complete({ resettable }, address) {
    if (resettable && address.server) await rememberSeed(address.url, address.server)
    return address
  },

  drop: async ({ server }) => server && endCopy(server),
  resetterOf: async (_request, { url, server }) => ({ run: () => server && resetCopy(url, server), close() {} }),

  async withClient({ url }, work) {
    const { createClient } = await import('@redis/client')
    // A lost connection also fails the command in flight, or the next one.
    const client = createClient({ url, socket: { reconnectStrategy: false } }).on('error', () => {})
    await client.connect()
    try {
      return await work(client)
    } finally {
      if (client.isOpen) client.destroy()
    }
  },

  findPrograms(root, database) {
    const binary = database.url ? undefined : requireBinary(root, database)
    return binary && `${binary.title} at ${binary.file}`
  },
}

function guestAddress({ name, first }: Guest): RedisAddress {
  return { url: urlOn(first.url, name) }
}
