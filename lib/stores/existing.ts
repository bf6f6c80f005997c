import { dirname } from 'node:path'
import { expand } from '../config/expand.ts'
import { HarnessError } from '../errors/error.ts'
import { homePath } from '../home/paths.ts'
import type { CopyRequest } from './store.ts'

// What all engines need for the server that a database's `url` names.

/** How an engine's URLs look. */
export interface UrlForm {
  title: string
  scheme: RegExp
  example: string
}

/** The database's `url`, with its variables filled in. */
export function configuredUrl(request: CopyRequest, { title, scheme, example }: UrlForm): URL {
  const { key, url = '', needs } = request.database
  const text = expand(`${key}.url`, url, request.environment({})).trim()
  if (!scheme.test(text) || !URL.canParse(text) || /%(?![\da-f]{2})/i.test(text)) {
    const hint = `Write it like ${example}, with any "%", "#" or "/" in the password encoded`
    throw urlError(request, `is not a ${title} URL`, hint)
  }
  if (needs.length > 0 && !url.includes('${')) {
    const hint = "Build it from the service's variables, such as ${DB_PORT}"
    throw urlError(request, 'is fixed, so every stack would use one server', hint)
  }
  return new URL(text)
}

export function urlError({ project, database }: CopyRequest, problem: string, hint: string): HarnessError {
  return new HarnessError({ code: 'config', message: `${project.file}: ${database.key}.url ${problem}`, hint })
}

/** For kept data that is at `earlier`, and not on the config's server. */
export function movedError({ database }: CopyRequest, earlier: string): HarnessError {
  return new HarnessError({
    code: 'config',
    message: `This worktree's data is at ${earlier}, but ${database.key}.url now names another server`,
    hint: 'Change it back, or to replace the data, run harness reset',
  })
}

/** Whether an owner's folder is a run's or a temporary stack's, and not that of a worktree's kept data. */
export function isTemporary(ownerDir: string): boolean {
  return dirname(ownerDir) === homePath('temporary')
}

/**
 * A pattern for the names that go with a database of harness's: any that holds a temporary one's. Beside kept data
 * there may be the developer's own backup, so only the names go that Django, Rails, Laravel, pytest-xdist and their kin
 * give their workers' databases.
 */
export function derivedNames(name: string, temporary: boolean): string {
  return temporary ? name : `^(test_)?${name}([-_]?(test|shadow))?([-_]?(gw|w|worker)?[-_]?\\d{1,3})?$`
}
