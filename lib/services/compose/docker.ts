import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { HarnessError } from '../../errors/error.ts'
import { MISSING, unless } from '../../errors/expected.ts'
import type { Variables } from '../../process/shell.ts'

/** The variables that lead the docker command to one engine. They are recorded, so that any cleanup finds it again. */
export type Engine = Variables

export function engineOf(env: NodeJS.ProcessEnv): Engine {
  const leads = /^(PATH|HOME|XDG_RUNTIME_DIR|DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY|API_VERSION))$/
  const engine = Object.fromEntries(Object.entries(env).filter(([name, value]) => value && leads.test(name))) as Engine
  // `docker context use` changes where the same variables lead.
  return engine.DOCKER_HOST || engine.DOCKER_CONTEXT ? engine : { ...engine, DOCKER_CONTEXT: currentContext(engine) }
}

/** Tells one engine from another. */
export function engineId({ DOCKER_HOST, DOCKER_CONTEXT }: Engine): string | undefined {
  return DOCKER_HOST ?? DOCKER_CONTEXT
}

function currentContext({ DOCKER_CONFIG, HOME = homedir() }: Engine): string {
  const file = join(DOCKER_CONFIG ?? join(HOME, '.docker'), 'config.json')
  const config = unless([...MISSING, 'EACCES', 'EPERM'], () => readFileSync(file, 'utf8')) ?? ''
  return /"currentContext"\s*:\s*"([^"]+)"/.exec(config)?.[1] ?? 'default'
}

export interface Call {
  env: Variables
  cwd?: string
  /** Seconds; 0 for none. */
  timeout?: number
  /** Returns stderr too, after stdout. */
  merged?: boolean
}

/** Runs docker and returns its output. The supervisor calls this too, so it does without execa. */
export function docker(args: string[], { env, cwd = '/', timeout = 30, merged }: Call): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { env, cwd, timeout: timeout * 1000, maxBuffer: Infinity }
    execFile('docker', args, options, (error, stdout, stderr) => {
      if (!error) return resolve(merged ? stdout + stderr : stdout)
      const lines = stderr.split('\n').flatMap((line) => line.trim() || [])
      reject(dockerError(error.code === 'ENOENT' ? undefined : lines.length > 0 ? lines : ['it gave no answer']))
    }).stdin?.end()
  })
}

/** `lines` is what docker said; none if there is no such command. */
export function dockerError(lines: string[] | undefined): HarnessError {
  if (!lines || lines.some((line) => /not a docker command|unknown (command|(shorthand )?flag)/.test(line))) {
    const message = `Compose services need ${lines ? 'Docker Compose 2.17 or later' : 'the docker command'}`
    return new HarnessError({ code: 'no-docker', message, hint: 'Install it, then check with docker compose version' })
  }
  const unreachable = lines.find((line) => /connect to the docker|error during connect|docker\.sock/i.test(line))
  if (unreachable) {
    const message = "The Docker engine can't be reached"
    return new HarnessError({
      code: 'no-engine',
      message,
      detail: [unreachable],
      hint: 'Start it, then check with docker info',
    })
  }
  return new HarnessError({ code: 'docker', message: `Docker failed: ${lines.at(-1)}`, detail: lines.slice(-10, -1) })
}
