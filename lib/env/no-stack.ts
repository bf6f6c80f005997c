import { namesUsedBy } from '../config/expand.ts'
import { portKeys, urlVariableOf } from '../config/names.ts'
import type { EnvTemplate, Project } from '../config/project.ts'
import { newNonce } from '../home/nonce.ts'
import type { Variables } from '../process/shell.ts'
import { databaseVariablesOf, engineOf } from '../stores/choose.ts'
import { environmentOf, namesFromStack, stackVariables, type OwnEnv, type VariableInputs } from './variables.ts'

/** `.invalid` never resolves. The port isn't 0, which many clients replace with their default. */
const NOWHERE = { host: 'no-stack.invalid', port: 1, dir: '/dev/null/no-stack' }

/**
 * A whole environment for a command that has no stack. What a stack would have set is unset. If an env file has it, it
 * leads nowhere instead, since an app would load an unset one from that file. The names in `own` are always set.
 */
export function environmentWithoutStack(project: Project, inherited: Variables, own: OwnEnv): Variables {
  const { env, fileVariables, namesInFiles = [] } = project
  const layers = stackVariables(inputsForNowhere(project))
  const known = { ...fileVariables, ...inherited, ...layers.computed, ...env }
  // A value that only a stack needs, such as a key from the shell, may be missing here.
  const missing = Object.values(env)
    .flatMap(namesUsedBy)
    .filter((name) => !Object.hasOwn(known, name))
  const computed = { ...Object.fromEntries(missing.map((name) => [name, ''])), ...layers.computed }
  const extendsInherited = (name: string): boolean => !(name in computed) && namesUsedBy(env[name]).includes(name)
  const unset = namesFromStack({ computed, env }).filter(
    (name) => !namesInFiles.includes(name) && !extendsInherited(name),
  )
  const last = { ...Object.fromEntries(unset.map((name) => [name, null])), ...own.env }
  return environmentOf({ ...layers, computed }, inherited, { key: own.key, env: last })
}

/** Every variable that harness computes for the project's stacks, with a value that leads nowhere. */
export function computedForNowhere(project: Project): EnvTemplate {
  return stackVariables(inputsForNowhere(project)).computed
}

function inputsForNowhere(project: Project): VariableInputs {
  const { host, port, dir } = NOWHERE
  const urls = project.databases.map((database) => [urlVariableOf(database), engineOf(database).nowhere])
  const endings = Object.entries({ HOST: host, PORT: String(port), PATH: dir })
  const valueOf = (name: string): string => endings.find(([ending]) => name.endsWith(ending))?.[1] ?? 'none'
  return {
    kind: 'temporary',
    dir,
    project,
    host,
    secret: Array.from({ length: 4 }, newNonce).join(''),
    token: '',
    numbers: Object.fromEntries(project.services.flatMap(portKeys).map((key) => [key, port])),
    storeVariables: Object.fromEntries([...databaseVariablesOf(project).map((name) => [name, valueOf(name)]), ...urls]),
  }
}
