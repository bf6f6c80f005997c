import { Document, isScalar, visit } from 'yaml'
import type { Config } from '../config/schema.ts'

const HEADER = `# yaml-language-server: $schema=node_modules/worktree-harness/dist/schema.json
# Every git worktree gets its own copy of this stack. To check it, run harness doctor.`

/** In the file's order. `example` stands in, as a comment, where nothing was found. */
const SECTIONS: { key: keyof Config; comment?: string; example?: string }[] = [
  { key: 'name' },
  { key: 'envFile', comment: "Loaded for every command. The stack's own addresses win over these." },
  { key: 'setup', comment: 'Runs before the first up or test in a worktree, and when its inputs change.' },
  { key: 'env', comment: "For every service and test. ${NAME} takes this stack's value." },
  { key: 'database', comment: 'Each worktree has its own, and each test run a throwaway copy.' },
  { key: 'databases', comment: 'Further ones, each at NAME_URL.' },
  { key: 'seeds', comment: 'Starting states for the database. The first is the default.' },
  {
    key: 'services',
    comment: 'Each listens on its own $PORT, and finds the others at NAME_URL.',
    example: '# services:\n#   web: ./serve --port $PORT',
  },
  { key: 'test', comment: 'What bin/test runs, with its arguments added.', example: '# test: make test' },
  { key: 'suites', comment: 'For bin/test --suite NAME.' },
]

/** For the lines whose reason isn't plain to see. */
const NOTES = [
  { line: /^.*rm node_modules/m, note: 'Updates a finished install in place, and replaces any other.' },
  { line: /^.*SCHEMA=/m, note: 'Rails rewrites its schema file, so it gets a copy.' },
  { line: /^.*db_dir =/m, note: 'Migrates every database. Rails rewrites its schema files, so it gets copies.' },
  { line: /^.*allowEmpty:/m, note: 'Remove this with the first test.' },
]

/** The config as commented YAML. */
export function configText(config: Config): string {
  const sections = SECTIONS.flatMap(({ key, comment, example }) => {
    const text = isEmpty(config[key]) ? example : yamlOf({ [key]: config[key] })
    return text ? [comment ? `\n# ${comment}\n${text}` : text] : []
  })
  return NOTES.reduce(
    (text, { line, note }) => text.replace(line, (found) => `${/^ */.exec(found)?.[0]}# ${note}\n${found}`),
    `${[HEADER, ...sections].join('\n')}\n`,
  )
}

function yamlOf(section: object): string {
  const document = new Document(section, (_, value) => (isEmpty(value) ? undefined : value), {
    aliasDuplicateObjects: false,
  })
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every((item) => isScalar(item) && !String(item.value).includes(' '))
    },
  })
  return document.toString({ lineWidth: 0, flowCollectionPadding: false }).trimEnd()
}

function isEmpty(value: unknown): boolean {
  return value === undefined || (typeof value === 'object' && Object.keys(value ?? {}).length === 0)
}
