import type { ServiceConfig } from '../config/schema.ts'
import { slug } from '../worktree/identity.ts'
import type { Found } from './detect/detect.ts'
import type { UsualPorts } from './detect/env-file.ts'

export interface NamedServices {
  services: Record<string, ServiceConfig>
  usualPorts: UsualPorts
}

/** Gives each service a name of its own and its place in the order: containers, then migrations, then the app. */
export function nameServices(findings: Found[], databases: string[]): NamedServices {
  const all = findings.flatMap(({ folder, services = [] }) => services.map((service) => ({ ...service, folder })))
  const services: NamedServices['services'] = {}
  const claims: [number, [string, string]][] = []
  const containers: string[] = []
  const add = (names: string[], config: ServiceConfig): string => {
    const name = freeName(names, ['database', ...databases, ...Object.keys(services)])
    services[name] = config
    return name
  }
  for (const { names, config, usualPorts = {}, migrate, folder } of all.toSorted((a, b) => rank(a) - rank(b))) {
    const place = (needs: string[]): ServiceConfig => ({
      cwd: folder.dir === '.' ? config.cwd : folder.dir,
      needs: config.compose || needs.length === 0 ? undefined : needs,
    })
    const job = migrate && add(['migrate'], { run: migrate, ...place([...containers]), ready: { exit: 0 } })
    const name = add(names, { ...config, ...place(job ? [job] : [...containers]) })
    if (config.compose) containers.push(name)
    for (const [key, port] of Object.entries(usualPorts)) claims.push([port, [name, key]])
  }
  // A port that two services used to share says nothing about which was meant.
  const sole = claims.filter(([port]) => claims.filter(([other]) => other === port).length === 1)
  return { services, usualPorts: new Map(sole) }
}

/** The first of `wishes` that is free once it is made a valid name, or else the first with a number. */
export function freeName(wishes: string[], taken: string[]): string {
  const names = wishes.map((wish) =>
    slug(wish)
      .replace(/^(?![a-z])/, 'app')
      .slice(0, 60),
  )
  const numbered = taken.map((_, index) => `${names[0]}${index + 2}`)
  return [...names, ...numbered].find((name) => !taken.includes(name)) ?? 'app'
}

function rank({ config }: { config: ServiceConfig }): number {
  return config.compose ? 0 : 1
}
