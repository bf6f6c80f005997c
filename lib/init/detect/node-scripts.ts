import type { Finding } from './finding.ts'
import type { Folder } from './folder.ts'
import { managerOf } from './node-packages.ts'
import { onStackPort, type Served } from './servers.ts'

const DEV_SCRIPTS = ['dev', 'start:dev', 'serve', 'start']
const STAND_IN_SCRIPTS = ['check', 'typecheck', 'lint', 'build']
const HTTP_PACKAGES = ['express', 'fastify', 'koa', 'hono', '@nestjs/core', '@hapi/hapi', 'react-scripts']
const NOT_A_SERVER = /^(tsc|tsup|tsdown|rollup|unbuild|vite build|harness|bin\/harness)\b/

/** Test scripts that end in a watcher, even with no terminal, and the flag that makes each run once. */
const WATCHERS: [RegExp, string][] = [
  [/\b(?:jest\b[^;&|]* --watchAll|react-scripts test)(?: [^;&|]*)?$/, '--watchAll=false'],
  [/\b(?:jest|mocha)\b[^;&|]* --watch(?: [^;&|]*)?$/, '--no-watch'],
  [/\bvitest\b[^;&|]* (?:--watch|-w)(?: [^;&|]*)?$/, '--run'],
]

export function devScript(folder: Folder): Finding | undefined {
  const name = DEV_SCRIPTS.find((candidate) => folder.manifest.scripts?.[candidate])
  if (!name || NOT_A_SERVER.test(folder.manifest.scripts?.[name] ?? '')) return undefined
  const { run, server, usualPort = 3000 } = scriptOnStackPort(folder, name)
  const looksServed = server ?? (folder.dependsOn(...HTTP_PACKAGES) || /^(apps|services)\/|^[^/]+$/.test(folder.dir))
  // A workspace root's script only starts its members' scripts, and each of those needs a port of its own.
  if (folder.members.length > 0 ? !server : !looksServed) return undefined
  return {
    guess: server ? `${server.name}, from the ${name} script` : `The ${name} script is a server that listens on $PORT`,
    services: [
      {
        names: folder.names('web', 'frontend'),
        config: { run },
        usualPorts: { '': usualPort },
      },
    ],
  }
}

/** `npm run NAME` with the port's flags appended. Where that can't work, the script's own command, rewritten. */
export function scriptOnStackPort(folder: Folder, name: string): Served {
  const script = folder.manifest.scripts?.[name]?.trim() ?? ''
  const served = onStackPort(script)
  const { name: manager, separator } = managerOf(folder)
  const flags = served.server?.flags
  if (served.run === script) return { ...served, run: `${manager} run ${name}` }
  return served.run === `${script} ${flags}`
    ? { ...served, run: `${manager} run ${name}${separator} ${flags}` }
    : served
}

export function testScript(folder: Folder): Finding | undefined {
  if (!hasTests(folder) || (folder.workspace && hasTests(folder.workspace))) return undefined
  const script = folder.manifest.scripts?.test ?? ''
  // If the test script calls harness, having harness call that script would loop.
  if (/\bbin\/test\b|\bharness test\b/.test(script)) return undefined
  const { name, separator } = managerOf(folder)
  const [, once] = WATCHERS.find(([watches]) => watches.test(script)) ?? []
  return { test: { run: once ? `${name} run test${separator} ${once}` : `${name} run test` } }
}

/** For a project with no test script: runs its check, lint or build, and also `npm test` once that exists. */
export function standInTest(folder: Folder): Finding | undefined {
  const script = STAND_IN_SCRIPTS.find((name) => folder.manifest.scripts?.[name])
  if (!script || folder.manifest.scripts?.test) return undefined
  return {
    test: { run: `${managerOf(folder).name} run ${script} && npm run test --if-present` },
    todo: [`Add a test script to ${folder.path('package.json')}; until then, bin/test runs only the ${script} script`],
  }
}

function hasTests({ manifest }: Folder): boolean {
  return Boolean(manifest.scripts?.test) && !manifest.scripts?.test?.includes('no test specified')
}
