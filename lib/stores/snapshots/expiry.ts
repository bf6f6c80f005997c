import { readSqlFile } from '../steps/sql-file.ts'
import { runsCode, type Step } from '../steps/step.ts'

const HOUR = 3_600_000

/** SQL's ways of asking for the time. A column's default counts, since the seed's rows get it. */
const CLOCK = new RegExp(
  [
    String.raw`\b(now|age|timeofday|(clock|statement|transaction)_timestamp|uuidv7|uuid_generate_v[17]\w*)"?\s*\(`,
    String.raw`\b(curdate|curtime|sysdate|uuid(_short)?)\s*\(|\bunix_timestamp\s*\(\s*\)|\butc_(date|time|timestamp)\b`,
    String.raw`\b(current_(date|time|timestamp)|localtime|localtimestamp)\b`,
    String.raw`\b(date|time|datetime|julianday|unixepoch)\s*\(\s*\)|\bstrftime\s*\(\s*'[^']*'\s*\)`,
    String.raw`['"\t]\s*(now|today|tomorrow|yesterday)\b[\s\d:]*['"\t\r\n]`,
  ].join('|'),
  'i',
)

/** Whether steps could make other data at another time. Any program could. */
export function dependsOnTime(root: string, steps: Step[]): boolean {
  return (
    steps.some(runsCode) ||
    steps.some(({ kind, name }) => kind === 'sql' && CLOCK.test(readSqlFile(root, name, 'or bytes').text))
  )
}

/** An hour later, or at the next midnight if that is sooner: the local one, or that of UTC, in which servers run. */
export function expiryOf(built: number): number {
  return Math.min(built + HOUR, new Date(built).setHours(24, 0, 0, 0), new Date(built).setUTCHours(24, 0, 0, 0))
}
