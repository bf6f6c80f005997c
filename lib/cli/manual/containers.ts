import { HarnessError } from '../../errors/error.ts'
import { handleOf } from '../../integrations/start-stack.ts'
import type { Containers } from '../../services/compose/containers.ts'
import { answer, out, table } from '../print.ts'
import type { Action } from './action.ts'
import { wordsOf } from './words.ts'

/** What an operator would do to the stack's Compose services. */
export const CONTAINER_ACTIONS: Record<string, Action> = {
  read: action('volume path', 'show a file from a Compose volume', async (containers, volume, [path = '']) =>
    answer((await containers.readFile(volume, path)).trimEnd()),
  ),
  recreate: action('service', "replace a service's container, on the same volumes", async (containers, service) => {
    await containers.recreate(service)
    answer(`${out.green('✓')} ${service} has a new container`)
  }),
  mounts: action('service', "show a container's mounts", async (containers, service) => {
    const mounts = await containers.mounts(service)
    const rows = mounts.map(({ type, source, target, readOnly }) => [type, source, target, readOnly ? 'read-only' : ''])
    answer(...(rows.length > 0 ? table(rows, '  ') : [`${service} has no mounts`]))
  }),
  inside: action('service command…', "run a command in a service's container", async (containers, service, command) =>
    answer((await containers.exec(service, command)).trimEnd()),
  ),
}

function action(
  takes: string,
  does: string,
  run: (containers: Containers, name: string, more: string[]) => Promise<void>,
): Action {
  return {
    takes,
    does,
    run({ underTest }, rest) {
      const [name, ...more] = wordsOf(rest)
      const needed = takes.split(' ').length - 1
      if (name === undefined || more.length < needed || (more.length > needed && !takes.endsWith('…'))) {
        throw new HarnessError({ code: 'usage', message: `That command takes: ${takes}` })
      }
      return run(handleOf(underTest.stack).containers, name, more)
    },
  }
}
