import { normalize } from 'node:path'
import { readEnvFiles } from '../../config/env-files.ts'
import type { EnvTemplate, Project } from '../../config/project.ts'
import { addressIn, fixedInFile, fixedVariables } from '../../env/fixed-addresses.ts'
import type { Command } from '../../env/commands.ts'
import { commandChains, suitesOf } from '../commands.ts'
import { appFiles, codeLines } from '../files.ts'
import { orAllWell, warning, type Finding } from '../finding.ts'
import { replacementFor } from '../replacement.ts'

/** The env files that frameworks read by themselves in development and in tests. */
const ENV_FILES = '.env{,.development,.test}{,.local}'
const TOOL_CONFIGS = '{vite,next,nuxt,astro,cypress,playwright}.config.{js,mjs,cjs,ts,mts}'
const PORT_SETTING = /(?:^|\s)(?:--port[ =]|-p |PORT=|runserver |http\.server )(\d{4,5})(?:\s|$)/

/** Finds the places that name one port on this machine, whichever worktree they are in. */
export async function checkAddresses(project: Project): Promise<Finding[]> {
  const findings = [
    ...(await inEnvFiles(project)),
    ...inConfig(project),
    ...commandChains(project).flatMap((chain) => inCommands(project, chain)),
    ...inToolConfigs(project),
  ]
  const distinct = new Map(findings.map((finding) => [finding.message, finding]))
  return orAllWell([...distinct.values()], 'No fixed loopback address in env files, commands or tool configs')
}

async function inEnvFiles(project: Project): Promise<Finding[]> {
  const { worktree, envFiles, fileVariables } = project
  const findings: Finding[] = []
  for (const file of new Set([...envFiles.map(normalize), ...appFiles(project, ENV_FILES)])) {
    const variables = await readEnvFiles(worktree.root, [file])
    for (const { name, address } of fixedInFile(project, variables)) {
      // Frameworks let the environment, and so the last `envFile`, win over their own files.
      if (name in fileVariables && fileVariables[name] !== variables[name]) continue
      const fix =
        name === 'DATABASE_URL'
          ? 'To give each worktree a database of its own, add database to the config'
          : `Set it under env in the config, which wins, building it from ${replacementFor(project, name)}`
      findings.push(warning(`${name} in ${file} is ${address} in every worktree`, fix))
    }
  }
  return findings
}

function inConfig(project: Project): Finding[] {
  const layers: [string, EnvTemplate][] = [
    ['env', project.env],
    // A loopback address in a container stays inside that container.
    ...project.services.flatMap(({ name, kind, env }): [string, EnvTemplate][] =>
      kind === 'compose' ? [] : [[`services.${name}.env`, env]],
    ),
    ...suitesOf(project).map(([where, { env }]): [string, EnvTemplate] => [`${where}.env`, env]),
  ]
  return layers.flatMap(([key, env]) =>
    fixedVariables(env).map(({ name, address }) =>
      warning(`${key}.${name} is ${address} in every worktree`, `Build it from ${replacementFor(project, name)}`),
    ),
  )
}

function inCommands(project: Project, chain: Command[]): Finding[] {
  // `npm run dev -- --port $PORT` overrides a fixed port in the script, since the later flag wins.
  const passesPort = chain.some(({ text }) => /\$\{?\w*PORT\b/.test(text))
  return chain.flatMap(({ where, text, service }) => {
    const address = addressIn(text.replace(/\$\{\w+:?-[^{}]*\}/g, ''))
    const port = address?.split(':').at(-1) ?? PORT_SETTING.exec(text)?.[1]
    if (!port || Number(port) === service?.port) return []
    if (address) {
      const fix = `Use ${service ? '$HOST:$PORT for its own address, or ' : ''}the service's $<SERVICE>_URL`
      return warning(`${where} names ${address} in every worktree`, fix)
    }
    if (service?.port !== 'hashed' || passesPort) return []
    return warning(`${where} names port ${port} in every worktree`, `Write \${PORT:-${port}} instead`)
  })
}

function inToolConfigs(project: Project): Finding[] {
  return appFiles(project, TOOL_CONFIGS).flatMap((file) =>
    codeLines(project, file).flatMap((line, index, lines) => {
      const address = addressIn(line)
      // An address after `process.env.API_URL ??` is only the default for a run without harness.
      const isDefault = /(\?\?|\|\|)\s*$/.test(lines[index - 1] ?? '') || /\?\?|\|\||\benv\b/.test(line)
      if (!address || isDefault) return []
      return warning(
        `${file}:${index + 1} names ${address} in every worktree`,
        `Read it from the service's variable: process.env.<SERVICE>_URL ?? 'http://${address}'`,
      )
    }),
  )
}
