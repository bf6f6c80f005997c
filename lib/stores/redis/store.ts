import { runProgram } from '../steps/program.ts'
import type { DatabaseStore, Guest } from '../store.ts'
import { urlOn, type RedisAddress } from './address.ts'
import { requireBinary } from './binary.ts'
import { administer } from './connect.ts'
import { dump } from './contents.ts'
import { endCopy, rememberSeed, resetCopy, startCopy, type CopyServer } from './copies.ts'
import * as existing from './existing/copies.ts'
import { privateBuilder } from './snapshot.ts'

/** A guest has neither a server nor a claim. It is copied, reset and dropped with its server's first database. */
interface RedisCopy extends RedisAddress, Partial<Omit<existing.ClaimedCopy, 'url'>> {
  server?: CopyServer
}

export const store: DatabaseStore<RedisCopy> = {
  variablesOf: ({ url }) => ({ DATABASE_URL: url }),
  builderOf: async (request) => (request.database.url ? existing.builderOf(request) : privateBuilder(request)),
  copy: async (request, snapshot, guest) =>
    guest ? guestAddress(guest) : (request.database.url ? existing.copy : startCopy)(request, snapshot),
  makeEmpty: async (request, guest) =>
    guest ? guestAddress(guest) : (request.database.url ? existing.emptyCopy : startCopy)(request),
  clone: async (request) => request.source && existing.clone(request, request.source.url),
  keeperOf: async ({ url }) => (await (url ? import('./existing/kept.ts') : import('./kept-server.ts'))).keeper,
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

  async complete(request, address) {
    const { url, server, claim } = address
    if (request.resettable && server) await rememberSeed(url, server)
    if (request.resettable && claim) await existing.rememberKeys(request, url)
    return address
  },

  drop: async ({ server, claim, record }, ownerDir) =>
    server ? endCopy(server) : claim && existing.dropCopy({ claim, record }, ownerDir),

  resetterOf: async (request, { url, server, claim }) => ({
    run: () => (server ? resetCopy(url, server) : claim && existing.resetKeys(request, url)),
    close() {},
  }),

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
