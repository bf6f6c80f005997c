import type { Database } from '../../config/project.ts'
import type { Variables } from '../../process/shell.ts'
import type { Release } from './programs.ts'

// A server ignores a setting that starts with `loose_` if its version lacks it.

const USUAL: Variables = {
  character_set_server: 'utf8mb4',
  max_connections: '1000',
  max_allowed_packet: '1G',
  key_buffer_size: '8M',
  myisam_recover_options: 'FORCE',
  innodb_buffer_pool_dump_at_shutdown: 'OFF',
  innodb_buffer_pool_load_at_startup: 'OFF',
  // Every copy of the data has these files, which by default grow in steps of 64 MB and have 100 MB of log.
  innodb_autoextend_increment: '4',
  // Direct reads would make a start wait until the files that were just copied are on the disk.
  innodb_flush_method: 'fsync',
  // Each server would take its share of the few asynchronous reads and writes that Linux allows a machine.
  loose_innodb_use_native_aio: 'OFF',
}

const OF_PRODUCT: Record<Release['product'], Variables> = {
  // A smaller log can be overrun by a burst of writes, and then a crash loses them.
  MariaDB: {
    innodb_log_file_size: '24M',
    loose_innodb_log_file_buffering: 'ON',
    aria_pagecache_buffer_size: '16M',
    innodb_temp_data_file_path: 'ibtmp1:3M:autoextend',
  },
  MySQL: { loose_innodb_redo_log_capacity: '32M', performance_schema: 'OFF', loose_mysqlx: 'OFF', gtid_mode: 'OFF' },
}

/** For data that needn't survive a crash. No event may change a seed while it is built, or while it is cloned. */
export const THROWAWAY: Variables = {
  innodb_flush_log_at_trx_commit: '0',
  innodb_doublewrite: 'OFF',
  innodb_flush_method: 'nosync',
  loose_debug_no_sync: 'ON',
  loose_sync_frm: 'OFF',
  event_scheduler: 'OFF',
}

/** The server's options: the usual ones, then `further`, then the config's. */
export function optionsOf({ product }: Release, database: Database, further: Variables = {}): string[] {
  const own = ownSettings(database)
  // A collation names its character set, and MySQL keeps a binary log unless it is told not to.
  const isReplaced = (name: string): boolean =>
    name.replace(/^loose_/, '') in own || (name === 'character_set_server' && 'collation_server' in own)
  const usual = Object.entries({ ...USUAL, ...OF_PRODUCT[product], ...further }).filter(([name]) => !isReplaced(name))
  const implied = own.collation_server ? { character_set_server: own.collation_server.replace(/_.*/, '') } : {}
  const { log_bin: binaryLog = 'OFF', ...rest } = { ...implied, ...own } as Variables
  return [
    ...[...usual, ...Object.entries(rest)].map(([name, value]) => `--${name.replaceAll('_', '-')}=${value}`),
    binaryLog === 'OFF' ? '--skip-log-bin' : `--log-bin=${binaryLog === 'ON' ? 'binlog' : binaryLog}`,
  ]
}

/** The config's settings as a server spells them. */
export function ownSettings({ settings }: Database): Variables {
  const entries = Object.entries(settings).map(([name, value]) => [
    name.toLowerCase().replaceAll('-', '_'),
    value.replace(/^true$/, 'ON').replace(/^false$/, 'OFF'),
  ])
  return Object.fromEntries(entries)
}
