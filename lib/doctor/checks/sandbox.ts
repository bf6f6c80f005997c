import type { Project } from '../../config/project.ts'
import { isHomeWritable } from '../../home/paths.ts'
import { allowsLoopback } from '../../ownership/sandbox.ts'
import { currentSandbox, remedyFor } from '../../process/sandbox.ts'
import { ok, warning, type Finding } from '../finding.ts'

export async function checkSandbox({ services, databases }: Project): Promise<Finding[]> {
  const sandbox = currentSandbox()
  if (!sandbox) {
    const hint = 'Check its permissions, or set HARNESS_HOME to a folder that you can write'
    return isHomeWritable() ? [] : [warning("HARNESS_HOME can't be written, so only test runs work", hint)]
  }
  if (services.length === 0 && databases.length === 0)
    return [ok(`This command runs in ${sandbox.name}, where the tests can run`)]
  const limits = (await allowsLoopback())
    ? 'test and exec can have a stack for their own length, but up, down and reset are refused'
    : 'nothing can listen, so up, exec and tests that need a server are refused'
  return [warning(`This command runs in ${sandbox.name}: ${limits}`, remedyFor(sandbox, 'those commands'))]
}
