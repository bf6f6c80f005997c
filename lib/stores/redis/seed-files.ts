import { readFileSync, renameSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { administer, type Command } from './connect.ts'
import { DUMP_FILE } from './server.ts'

// A dump has the moment at which each key expires, so a seed's keys would die of the snapshot's age. A seed is
// therefore two files: a dump in which nothing expires, and the times to live, which start anew in each copy.

export const SEED_FILE = 'seed.rdb'
export const LIFETIMES_FILE = 'lifetimes.msgpack'

/** Takes away each time to live, and answers with the commands that give them back, by database. */
const TAKE_LIFETIMES = `
  local all = {}
  for number in redis.call('INFO', 'keyspace'):gmatch('db(%d+):') do
    redis.call('SELECT', number)
    local commands = {}
    for _, key in ipairs(redis.call('KEYS', '*')) do
      local left = redis.call('PTTL', key)
      if left >= 0 then
        commands[#commands + 1] = {'PEXPIRE', key, left}
        redis.call('PERSIST', key)
      end
      for _, field in ipairs(ARGV[1] == '1' and redis.call('TYPE', key).ok == 'hash' and redis.call('HKEYS', key) or {}) do
        left = redis.call('HPTTL', key, 'FIELDS', 1, field)[1]
        if left >= 0 then
          commands[#commands + 1] = {'HPEXPIRE', key, left, 'FIELDS', 1, field}
          redis.call('HPERSIST', key, 'FIELDS', 1, field)
        end
      end
    end
    if #commands > 0 then all[number] = commands end
  end
  return next(all) and cmsgpack.pack(all) or ''`

/** They count from now, or from `ARGV[2]`, so that running it again from a log changes nothing. */
const GIVE_LIFETIMES = `
  local time = redis.call('TIME')
  local start = ARGV[2] or time[1] * 1000 + math.floor(time[2] / 1000)
  for number, commands in pairs(ARGV[1] ~= '' and cmsgpack.unpack(ARGV[1]) or {}) do
    redis.call('SELECT', number)
    for _, command in ipairs(commands) do
      redis.call(command[1] .. 'AT', command[2], command[3] + start, unpack(command, 4))
    end
  end`

/** Writes what a throwaway server holds to the two files in its folder. It leaves the keys without a time to live. */
export async function saveSeed(url: string, dir: string): Promise<void> {
  await administer(url, async (send) => {
    const [fieldsExpire] = await send<unknown[]>('COMMAND', 'INFO', 'HPTTL')
    writeFileSync(join(dir, LIFETIMES_FILE), await send<Buffer>('EVAL', TAKE_LIFETIMES, 0, fieldsExpire ? 1 : 0))
    await send('SAVE')
  })
  renameSync(join(dir, DUMP_FILE), join(dir, SEED_FILE))
}

function hasLifetimes(dir: string): boolean {
  return Boolean(statSync(join(dir, LIFETIMES_FILE), { throwIfNoEntry: false })?.size)
}

export function lifetimesCommand(dir: string): Command {
  return ['EVAL', GIVE_LIFETIMES, 0, readFileSync(join(dir, LIFETIMES_FILE))]
}

/** For a server that has just loaded the seed in `dir`. */
export async function startLifetimes(url: string, dir: string): Promise<void> {
  if (hasLifetimes(dir)) await administer(url, (send) => send(...lifetimesCommand(dir)))
}
