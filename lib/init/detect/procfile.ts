import { join } from 'node:path'
import { readProcfile } from '../../config/procfile.ts'
import type { Finding, FoundService } from './finding.ts'
import { Folder } from './folder.ts'
import { scriptOnStackPort } from './node-scripts.ts'
import { onStackPort, type Served } from './servers.ts'

const LISTENING_NAMES = ['web', 'api', 'app', 'backend', 'frontend', 'server']
const SCRIPT_CALL = /^(?:cd ([\w./-]+) && )?(?:npm|pnpm|yarn|bun)(?: run)? ([\w:-]+)$/

export function procfile(folder: Folder): Finding | undefined {
  const found = readProcfile(join(folder.root, folder.dir))
  if (!found) return undefined
  const services = Object.entries(found.services).map(([name, { run: command = '' }]): FoundService => {
    const { run, cwd, server, usualPort } = lineOnStackPort(folder, command)
    const listens = server ?? (LISTENING_NAMES.includes(name) || /\bPORT\b/.test(command + run))
    const names = [name, folder.path(name)]
    return listens
      ? { names, config: { run, cwd }, usualPorts: { '': usualPort ?? 3000 } }
      : { names, config: { run, port: false } }
  })
  return { guess: `The processes in ${found.file}`, services }
}

/** Gives a Procfile line the stack's port. If it just calls a script, the server's command is in package.json. */
function lineOnStackPort(folder: Folder, command: string): Served & { cwd?: string } {
  const line = onStackPort(command)
  const [, dir, script] = SCRIPT_CALL.exec(line.run) ?? []
  if (!script) return line
  const inner = scriptOnStackPort(
    dir ? new Folder(folder.root, dir, folder.members.length > 0 ? folder : undefined) : folder,
    script,
  )
  return inner.usualPort ? { ...inner, cwd: dir } : line
}
