import { execFileSync, spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { root } from '../../support/playground.ts'
import { interleave, row, time } from '../measure.ts'
import { upInNewWorktree } from '../new-worktree.ts'
import { commandsFor, textOf } from './redis.ts'

const { POSTGRES_IMAGE = 'postgres:17-alpine' } = process.env
const HAS_STAND_INS = POSTGRES_IMAGE.startsWith('harness-stand-in/')
const IMAGES = HAS_STAND_INS
  ? { MYSQL_IMAGE: 'harness-stand-in/mariadb', REDIS_IMAGE: 'harness-stand-in/redis' }
  : { MYSQL_IMAGE: 'mariadb:11', REDIS_IMAGE: 'redis:7-alpine' }

/** 40 tables, in SQL that both servers take. */
function sqlFor(rows) {
  const values = Array.from({ length: rows / 40 }, (_, n) => `(${n + 1}, ${n + 1}, 'the name of row number ${n}')`)
  const tableOf = (_, n) => `CREATE TABLE t${n} (id int PRIMARY KEY, parent int, name text
    ${n > 0 ? `, FOREIGN KEY (parent) REFERENCES t${(n - 1) >> 2} (id)` : ''});
    INSERT INTO t${n} VALUES ${values.join()};`
  return Array.from({ length: 40 }, tableOf).join('\n')
}

const services = { api: 'node server.js' }
const CONFIG = {
  database: { engine: 'postgres' },
  databases: { orders: { engine: 'mysql' }, redis: { engine: 'redis' } },
  seeds: {
    full: {
      steps: ['rows.sql', { run: 'rows.sql', database: 'orders' }, 'redis-cli -u "$REDIS_URL" --pipe < keys.txt'],
      inputs: 'keys.txt',
    },
  },
  services,
}

const container = (image, folder, test, environment = {}) => ({
  image,
  environment,
  volumes: [folder],
  healthcheck: { test, interval: '250ms', retries: 400 },
})
const COMPOSE = {
  services: {
    postgres: container(POSTGRES_IMAGE, '/var/lib/postgresql/data', 'pg_isready -h 127.0.0.1', {
      POSTGRES_PASSWORD: 'bench',
    }),
    mysql: container(IMAGES.MYSQL_IMAGE, '/var/lib/mysql', 'mariadb-admin -u root -h 127.0.0.1 ping', {
      MARIADB_ALLOW_EMPTY_ROOT_PASSWORD: '1',
    }),
    redis: container(IMAGES.REDIS_IMAGE, '/data', 'redis-cli ping'),
  },
}

/** A new Compose project has no snapshot, so it loads the seed, into all three at once. */
const LOADS = [
  'docker compose exec -T postgres psql -U postgres -v ON_ERROR_STOP=1 < rows.sql',
  "(echo 'CREATE DATABASE app; USE app;'; cat rows.sql) | docker compose exec -T mysql mariadb -u root",
  'docker compose exec -T redis redis-cli --pipe < keys.txt',
]

export async function* measure(box) {
  const hasDocker = spawnSync('docker', ['info']).status === 0
  if (hasDocker && HAS_STAND_INS)
    execFileSync(join(root, 'scripts/stand-in-images'), ['--bench'], { env: { ...process.env, ...IMAGES } })
  for (const rows of [20_000, 200_000]) {
    const data = { 'rows.sql': sqlFor(rows), 'keys.txt': textOf(commandsFor(rows / 20)) }
    const times = await interleave(5, {
      seeded: upInNewWorktree(box, `seeded${rows}`, { ...data, 'harness.config.yaml': CONFIG }),
      bare: upInNewWorktree(box, `bare${rows}`, { 'harness.config.yaml': { services } }),
    })
    const { compose } = await interleave(
      1,
      hasDocker ? { compose: newProject(box, `harness-bench-${rows}`, data) } : {},
    )
    const size = `40 tables and ${rows.toLocaleString('en')} rows each, ${(rows / 20).toLocaleString('en')} keys`
    const what = `\`up\` in a new worktree: what Postgres, MySQL and Redis add, from a built snapshot; ${size}`
    const beside = compose && [`Compose, healthy in ${Math.round(compose.healthy)} ms and then seeded`, compose.seeded]
    yield row(what, times.seeded - times.bare, { beside, under: 600 })
  }
}

function newProject(box, name, data) {
  const project = box.repository({ ...data, 'compose.yaml': COMPOSE }, name)
  const shell = (command) => project.run('sh', ['-c', command], { reject: true })
  return async () => {
    try {
      const healthy = await time(() => shell('docker compose up --wait'))
      return { healthy, seeded: healthy + (await time(() => Promise.all(LOADS.map(shell)))) }
    } finally {
      await shell('docker compose down --volumes')
    }
  }
}
