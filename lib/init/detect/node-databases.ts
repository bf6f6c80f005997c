import { dirname, join } from 'node:path'
import { engineCalled, SHARED_DATABASE, type Finding, type FoundDatabase } from './finding.ts'
import type { Folder } from './folder.ts'
import { afterInstall, installed } from './node-packages.ts'

export function prisma(folder: Folder): Finding | undefined {
  const file = folder
    .glob('prisma/**/*.prisma', 'schema.prisma')
    .find((name) => /^datasource /m.test(folder.text(name)))
  if (!file) return undefined
  const source = /^datasource [^}]*/m.exec(folder.text(file))?.[0] ?? ''
  const config = folder.text(...folder.glob('prisma.config.*'))
  const schemas = join(dirname(file), dirname(file) === '.' ? '*.prisma' : '**/*.prisma')
  const setup = [afterInstall(folder, installed(folder, 'prisma generate'), schemas)]
  const migrations = folder.find(join(dirname(file), 'migrations'), 'prisma/migrations')
  const migrate = migrations
    ? { run: installed(folder, 'prisma migrate deploy'), inputs: [`${migrations}/**`] }
    : { run: installed(folder, 'prisma db push'), inputs: [schemas] }
  const seeded = folder.manifest.prisma?.seed ?? /\bseed:/.test(config)
  const seed = seeded ? { run: installed(folder, 'prisma db seed'), inputs: folder.glob('prisma/seed*') } : undefined
  const provider = /provider\s*=\s*"(\w+)"/.exec(source)?.[1]
  return { ...ormFinding('Prisma', provider, `${source}\n${config}`, { migrate, seed }), setup }
}

export function drizzle(folder: Folder): Finding | undefined {
  const [file] = folder.glob('drizzle.config.*')
  if (!file) return undefined
  const config = folder.text(file)
  const setting = (key: string): string | undefined =>
    new RegExp(`\\b${key}["']?:\\s*["'\`]([^"'\`]+)`).exec(config)?.[1]
  const out = folder.find(setting('out') ?? 'drizzle')
  const migrate = out
    ? { run: installed(folder, 'drizzle-kit migrate'), inputs: [join(out, '**')] }
    : { run: installed(folder, 'drizzle-kit push'), inputs: [setting('schema') ?? []].flat() }
  const urls = Object.entries(engineCalled(setting('dialect'))?.nodeUrls ?? {})
  const url = urls.find(([driver]) => folder.dependsOn(driver))?.[1]
  return ormFinding('Drizzle', setting('dialect'), config, { migrate }, url)
}

/** Points every variable from which `config` takes a database's address at the stack's. */
function ormFinding(
  orm: string,
  dialect: string | undefined,
  config: string,
  steps: Omit<FoundDatabase, 'engine'>,
  url = '${DATABASE_URL}',
): Finding {
  const engine = engineCalled(dialect)?.engine
  if (!engine)
    return { todo: [`${orm} uses ${dialect ?? 'another engine'}: unless it is a service, ${SHARED_DATABASE}`] }
  const reads = config.matchAll(/\b(?:url|directUrl|connectionString)\s*[=:][^\n,]*?\benv(?:\.|[([]["'])(\w+)/g)
  const names = [...reads].map(([, name = '']) => name)
  if (names.length === 0 && config.includes('DATABASE_URL')) names.push('DATABASE_URL')
  // Migrating through a fixed address would change a database that isn't the stack's.
  if (names.length === 0) return { todo: [`Make ${orm} read DATABASE_URL, and add database: { engine: ${engine} }`] }
  const env = Object.fromEntries(names.filter((name) => url !== `\${${name}}`).map((name) => [name, url]))
  return { guess: `${orm} on ${engine}`, database: { engine, ...steps }, env }
}
