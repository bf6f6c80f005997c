import { resolve } from 'node:path'
import type { Project, Service } from '../config/project.ts'
import type { Launch } from '../ownership/scope.ts'
import { withLocalBin, type Variables } from '../process/shell.ts'
import { followContainer, type ComposePlan } from './compose/starter.ts'
import { launchWeb } from './web/launch.ts'

export interface LaunchContext {
  project: Project
  /** Every port of the stack, by key. */
  ports: Record<string, number>
  /** The service's own variables. */
  env: Variables
  compose?: ComposePlan
}

/** The program behind a service. To the supervisor, every kind is a process group with output. */
export function launchOf(service: Service, context: LaunchContext): Launch {
  const { root } = context.project.worktree
  const cwd = resolve(root, service.cwd)
  const base = { cwd, env: withLocalBin(context.env, root, cwd), stop: service.stop, needs: service.needs }
  switch (service.kind) {
    case 'command':
      return { ...base, file: '/bin/sh', args: ['-c', service.run] }
    case 'web':
      return launchWeb(service, base, context.ports)
    case 'compose':
      return followContainer(service, base, context.compose)
  }
}
