import { resolve } from 'node:path'
import type { WebService } from '../../config/project.ts'
import { programPath } from '../../installation.ts'
import type { Launch } from '../../ownership/scope.ts'

export interface WebSettings {
  port: number
  /** An absolute path. */
  static?: string
  routes: Route[]
}

export interface Route {
  prefix: string
  service: string
  port: number
}

/** The web tier is a process of its own, so that its traffic never slows or swells the supervisor. */
export function launchWeb(
  service: WebService,
  base: Omit<Launch, 'file' | 'args'>,
  ports: Record<string, number>,
): Launch {
  const settings: WebSettings = {
    port: ports[service.name] ?? 0,
    static: service.static && resolve(base.cwd, service.static),
    routes: Object.entries(service.proxy).map(([prefix, name]) => ({ prefix, service: name, port: ports[name] ?? 0 })),
  }
  return { ...base, env: {}, file: process.execPath, args: [programPath('web'), JSON.stringify(settings)] }
}
