import { compose } from './compose.ts'
import { envExample } from './env-file.ts'
import type { Detector, Finding } from './finding.ts'
import type { Folder } from './folder.ts'
import { drizzle, prisma } from './node-databases.ts'
import { packages } from './node-packages.ts'
import { devScript, standInTest, testScript } from './node-scripts.ts'
import { procfile } from './procfile.ts'
import { alembic, django, fastapi, pytest } from './python.ts'
import { rails } from './rails.ts'
import { redis } from './redis.ts'

export type Found = Finding & { folder: Folder }

/** In order of priority: where two claim a service name, the database or the test command, the earlier wins. */
const DETECTORS: Detector[] = [
  rails,
  django,
  fastapi,
  alembic,
  pytest,
  packages,
  devScript,
  testScript,
  prisma,
  drizzle,
  envExample,
  redis,
]

/** A file, and the test command that it implies. Used only when no detector found one. */
const TEST_COMMANDS = [
  { file: 'go.mod', run: 'go test ./...' },
  { file: 'Cargo.toml', run: 'cargo test' },
  { file: '.rspec', run: 'bundle exec rspec' },
  { file: 'mix.exs', run: 'mix test' },
]

/** Runs every detector on every folder. The first folder is the root. */
export function detect(folders: [Folder, ...Folder[]]): Found[] {
  const [root] = folders
  const ask = (folder: Folder, detector: Detector): Found[] =>
    [detector(folder) ?? []].flat().map((finding) => ({ ...finding, folder }))
  let found = folders.flatMap((folder) => DETECTORS.flatMap((detector) => ask(folder, detector)))
  const any = (key: keyof Finding): boolean => found.some((finding) => finding[key])

  // Procfile.dev says what to run in development, so it beats every guess. A plain Procfile is usually for production.
  if (root.find('Procfile.dev') || !any('services')) {
    found = [...found.map((finding) => ({ ...finding, services: undefined })), ...ask(root, procfile)]
  }
  const databases = found.flatMap((finding) => Object.keys(finding.databases ?? {}))
  found.push(...ask(root, (folder) => compose(folder, any('services'), databases)))
  if (!any('test'))
    found.push(...TEST_COMMANDS.flatMap(({ file, run }) => (root.find(file) ? { folder: root, test: { run } } : [])))
  if (!any('test')) found.push(...folders.flatMap((folder) => ask(folder, standInTest)).slice(0, 1))
  return found
}
