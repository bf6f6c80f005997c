import { expecting } from '../../errors/expected.ts'
import { numberIn, type RedisAddress } from './address.ts'
import { administer, type Command, type Send } from './connect.ts'

/** How to read a key of each type. A dump is the last resort, since it is compressed. */
const READERS: Record<string, (key: Buffer) => Command> = {
  string: (key) => ['GET', key],
  hash: (key) => ['HGETALL', key],
  list: (key) => ['LRANGE', key, 0, -1],
  set: (key) => ['SMEMBERS', key],
  zset: (key) => ['ZRANGE', key, 0, -1, 'WITHSCORES'],
  stream: (key) => ['XINFO', 'STREAM', key, 'FULL', 'COUNT', 0],
  'ReJSON-RL': (key) => ['JSON.GET', key],
}

/** Gives `read` a line for each key, with its values. `limit` is for each numbered database. */
export function dump(
  { url, hasServer }: RedisAddress,
  read: (text: string) => void,
  limit: number = Infinity,
): Promise<void> {
  const readLine = (values: unknown[]): void => read(`${values.flat(Infinity).join('\t')}\n`)
  return administer(url, async (send) => {
    if (hasServer) readLine(await send('FUNCTION', 'LIST', 'WITHCODE'))
    for (const number of hasServer ? await numbersInUse(send) : [numberIn(url)]) {
      await send('SELECT', number)
      let [cursor, count] = ['0', 0]
      do {
        const [next, keys] = await send<[Buffer, Buffer[]]>('SCAN', cursor, 'COUNT', 1000)
        for (const line of await Promise.all(keys.map((key) => lineOf(send, key)))) readLine(line)
        cursor = next.toString()
        count += keys.length
      } while (cursor !== '0' && count < limit)
    }
  })
}

async function numbersInUse(send: Send): Promise<number[]> {
  const keyspace = await send<Buffer>('INFO', 'keyspace')
  return [...keyspace.toString().matchAll(/^db(\d+):/gm)].map(([, number]) => Number(number))
}

async function lineOf(send: Send, key: Buffer): Promise<unknown[]> {
  const command = READERS[await send<string>('TYPE', key)]?.(key) ?? ['DUMP', key]
  // The key may have expired or been replaced meanwhile.
  return [key, await send(...command).catch(expecting(['database-refused']))]
}
