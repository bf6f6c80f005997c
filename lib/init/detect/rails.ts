import { engineOf } from '../../stores/choose.ts'
import { noTestsYet, SHARED_DATABASE, type Finding } from './finding.ts'
import type { Folder } from './folder.ts'
import { engineOfAdapter, furtherDatabases, prepareCommand } from './rails-databases.ts'
import { onStackPort } from './servers.ts'

export function rails(folder: Folder): Finding | undefined {
  if (!folder.find('bin/rails')) return undefined
  const adapter = /^\s*adapter: *["']?(\w+)/m.exec(folder.text('config/database.yml'))?.[1]
  const { engine, railsUrl } = engineOfAdapter(adapter)
  const { databases = {}, env } = engine ? furtherDatabases(folder) : {}
  const hasSeveral = Object.keys(databases).length > 0
  const migrate = {
    run: prepareCommand(folder, hasSeveral),
    inputs: [`db/${hasSeveral ? '*' : ''}migrate/**`, 'db/*.{rb,sql}'],
  }
  const { test, todo = [] } = railsTest(folder)
  return {
    guess: engine ? `Rails on ${engine}` : 'Rails',
    setup: [{ run: 'bundle check || bundle install', inputs: ['Gemfile', 'Gemfile.lock'] }],
    services: [
      { names: folder.names('web'), config: { run: onStackPort('bin/rails server').run }, usualPorts: { '': 3000 } },
    ],
    database: engine && { engine, migrate },
    databases,
    // Spring would answer from a process that still has another stack's variables.
    env: {
      ...(railsUrl && { DATABASE_URL: railsUrl }),
      ...env,
      ...(folder.find('bin/spring') && { DISABLE_SPRING: '1' }),
    },
    test,
    include: ['master.key', 'development.key', 'test.key', 'database.yml'].flatMap((name) =>
      folder.glob(`config/{,credentials/}${name}`).map((file) => `/${folder.path(file)}`),
    ),
    todo: [
      ...(adapter && !engine ? [`Rails uses ${adapter}: unless it is a service, ${SHARED_DATABASE}`] : []),
      ...((hasSeveral && engine && engineOf({ engine }).signs.railsNote?.(adapter ?? '')) || []),
      ...todo,
    ],
  }
}

function railsTest(folder: Folder): Pick<Finding, 'test' | 'todo'> {
  if (folder.glob('spec/**/*_spec.rb').length > 0) return { test: { run: 'bundle exec rspec' } }
  const written = folder.search('test/**/*_test.rb', /^[^#\n]*\b(test[ (]|def test_|it )/m)
  return written ? { test: { run: 'bin/rails test' } } : noTestsYet('bin/rails test')
}
