import { variablePrefix } from '../../config/names.ts'
import { localScheme, variablesOf } from './env-file.ts'
import type { Finding } from './finding.ts'
import type { Folder } from './folder.ts'
import { requires } from './python-packages.ts'

/** A Redis that a job queue or a `REDIS_URL` implies. Each number that the env files use is a database of its own. */
export function redis(folder: Folder): Finding | undefined {
  const variables = variablesOf(folder)
  const settings = folder.find('manage.py') ? folder.text(...folder.glob('{,*/}settings.py', '{,*/}settings/*.py')) : ''
  const known = `${settings}\n${Object.entries(variables).join('\n')}`
  const hasCelery =
    requires(folder, 'celery') && requires(folder, 'redis', 'celery\\[.*redis') && !/amqps?:/.test(known)
  const signs = {
    Sidekiq: /^\s*gem ["']sidekiq["']/m.test(folder.text('Gemfile')),
    Celery: hasCelery,
    BullMQ: folder.dependsOn('bullmq'),
    REDIS_URL: /\bREDIS_URL\b/.test(known),
  }
  const [sign] = Object.entries(signs).find(([, isThere]) => isThere) ?? []
  if (!sign) return undefined

  const local = Object.entries(variables).filter(([, value]) => localScheme(value) === 'redis')
  const first = numberIn(variables.REDIS_URL ?? local[0]?.[1])
  const ids = local.map(([name, url]) => [name, numberIn(url) === first ? 'redis' : `redis${numberIn(url)}`] as const)
  const env = Object.fromEntries(ids.map(([name, id]) => [name, `\${${variablePrefix(id)}_URL}`]))
  // Celery lets these outrank its settings.
  if (hasCelery) env.CELERY_BROKER_URL ??= '${REDIS_URL}'
  if (hasCelery && /RESULT_BACKEND.*redis/i.test(settings)) env.CELERY_RESULT_BACKEND ??= '${REDIS_URL}'
  delete env.REDIS_URL
  const isUnread = signs.BullMQ && !signs.REDIS_URL && local.length === 0
  return {
    guess: `Redis, for ${sign}`,
    databases: Object.fromEntries(['redis', ...ids.map(([, id]) => id)].map((id) => [id, { engine: 'redis' }])),
    env,
    todo: isUnread ? ['Make BullMQ connect to REDIS_URL, which holds a password and a port for each worktree'] : [],
  }
}

function numberIn(url: string = ''): string {
  return /\/(\d+)(?:\?|$)/.exec(url)?.[1] ?? '0'
}
