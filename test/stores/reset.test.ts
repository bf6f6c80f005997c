import fc from 'fast-check'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { addPlainRole, bodies, column, connected, existingServer, libraryBox, notes } from './support.ts'

const box = libraryBox()

const SCHEMA = `
CREATE TYPE mood AS ENUM ('calm', 'busy');
CREATE TABLE teams (id serial PRIMARY KEY, name text UNIQUE, lead int, gone int, made timestamptz DEFAULT clock_timestamp());
ALTER TABLE teams DROP gone;
CREATE TABLE users (
  id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, team int REFERENCES teams ON DELETE CASCADE, mood mood,
  token uuid DEFAULT gen_random_uuid(), score float8 DEFAULT random(), twice int GENERATED ALWAYS AS (team * 2) STORED,
  tags text[], data jsonb, blob bytea);
ALTER TABLE teams ADD FOREIGN KEY (lead) REFERENCES users ON DELETE SET NULL;
CREATE TABLE events (id bigserial, day int, team int REFERENCES teams ON DELETE CASCADE) PARTITION BY RANGE (day);
CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10);
CREATE TABLE late PARTITION OF events FOR VALUES FROM (10) TO (99);
CREATE TABLE "Odd ""name""" (t text, r text, "select" text);
CREATE TABLE audit (what text);
CREATE TABLE heir () INHERITS (audit);
CREATE SEQUENCE tickets CACHE 20;
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit VALUES (TG_OP); RETURN NULL; END $$;
CREATE TRIGGER audit AFTER INSERT OR DELETE ON users FOR EACH ROW EXECUTE FUNCTION audit();
CREATE TRIGGER audit AFTER INSERT OR DELETE ON "Odd ""name""" FOR EACH ROW EXECUTE FUNCTION audit();
ALTER TABLE "Odd ""name""" ENABLE ALWAYS TRIGGER audit;
INSERT INTO teams (name) VALUES ('red'), ('blue');
INSERT INTO users (team, mood, tags, data, blob) VALUES
  (1, 'calm', '{"a,b",NULL}', '{"k": "\\""}', '\\x00ff'), (2, NULL, '{}', 'null', NULL), (NULL, NULL, NULL, NULL, NULL);
UPDATE teams SET lead = id;
INSERT INTO events (day, team) VALUES (1, 1), (11, 2);
INSERT INTO "Odd ""name""" VALUES ('', NULL, E'(\\n)'), (NULL, NULL, NULL);
INSERT INTO heir VALUES ('inherited');
CREATE MATERIALIZED VIEW sizes AS SELECT count(*), sum(score) FROM users;
CREATE MATERIALIZED VIEW stale AS SELECT count(*) FROM audit;
INSERT INTO audit VALUES ('after the view');
CREATE UNIQUE INDEX ON sizes (count);`

const TABLES = ['teams', 'users', 'early', 'late', '"Odd ""name"""', 'audit', 'heir', 'sizes', 'stale']

const WRITES = [
  'INSERT INTO teams (name) VALUES (random())',
  "UPDATE users SET mood = 'busy' WHERE id = 1",
  'INSERT INTO users DEFAULT VALUES',
  'DELETE FROM teams WHERE id = 1',
  'INSERT INTO events (day) VALUES (3)',
  'UPDATE events SET day = 50',
  'DELETE FROM late',
  'TRUNCATE teams RESTART IDENTITY CASCADE',
  'TRUNCATE events',
  "UPDATE audit SET what = 'x'",
  'DELETE FROM "Odd ""name"""',
  "SELECT setval('teams_id_seq', 77)",
  'BEGIN; DELETE FROM users; ROLLBACK',
  'BEGIN; SAVEPOINT s; UPDATE teams SET lead = NULL; RELEASE s; COMMIT',
  'VACUUM FULL users',
  'VACUUM FREEZE teams',
  'CREATE TEMP TABLE IF NOT EXISTS scratch (a int)',
]

const DDL = [
  'ALTER TABLE users ADD extra int DEFAULT 1',
  'DROP TABLE events; CREATE TABLE stray (a int)',
  "ALTER TYPE mood ADD VALUE 'new'",
  'ALTER TABLE users DISABLE TRIGGER USER; DELETE FROM users',
  'ALTER TABLE teams DROP CONSTRAINT teams_name_key',
  'CREATE OR REPLACE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$',
  'DELETE FROM users; REFRESH MATERIALIZED VIEW CONCURRENTLY sizes',
  'DROP MATERIALIZED VIEW sizes',
  'ALTER SEQUENCE tickets INCREMENT 5',
]

/** All that an app could see: rows in their natural order, sequences, and definitions. */
async function state(client) {
  const here = 'current_schema()::regnamespace'
  const results = await client.query(
    [
      ...TABLES.map((table) => `SELECT * FROM ONLY ${table}`),
      'SELECT sequencename, last_value, increment_by FROM pg_sequences WHERE schemaname = current_schema() ORDER BY 1',
      `SELECT relname, attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE relnamespace = ${here} ORDER BY 1, 2`,
      `SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = ${here} ORDER BY 1`,
      `SELECT prosrc, tgenabled FROM pg_proc p JOIN pg_trigger ON tgfoid = p.oid WHERE pronamespace = ${here} ORDER BY 2`,
      'SELECT enum_range(NULL::mood)::text',
    ].join(';'),
  )
  return results.map(({ rows }) => rows)
}

let server
let plainRole
beforeAll(async () => {
  server = await existingServer()
  plainRole = await addPlainRole(server)
})
afterAll(() => server.close())

describe.each([
  ['a private cluster', () => ({})],
  ['a schema', () => ({ isolation: 'schema' })],
  ['a server without a superuser', () => ({ url: plainRole })],
])('on %s', (_, database) => {
  let project
  beforeAll(() => {
    project = box.project({
      'schema.sql': SCHEMA,
      'harness.config.yaml': {
        database: { engine: 'postgres', migrate: 'schema.sql', ...database() },
      },
    })
  })

  async function start() {
    const db = await box.database(project)
    const app = await connected(db.url)
    return { db, app, seed: await state(app) }
  }

  test('any writes are undone on the same tables, under an open connection', async () => {
    const { db, app, seed } = await start()
    const identity = async () => (await app.query("SELECT 'users'::regclass::oid")).rows
    const before = await identity()
    const property = fc.asyncProperty(fc.array(fc.constantFrom(...WRITES), { maxLength: 4 }), async (writes) => {
      for (const write of writes) await app.query(write)
      await db.reset()
      expect(await state(app)).toEqual(seed)
    })
    await fc.assert(property, { seed: 7, numRuns: 40, examples: WRITES.map((write) => [[write]]) })
    expect(await identity()).toEqual(before)
  })

  test('DDL is undone, down to the random values of the seed', async () => {
    const { db, app, seed } = await start()
    for (const change of [...DDL, WRITES[1]]) {
      await app.query(change)
      await db.reset()
      expect(await state(app), change).toEqual(seed)
    }
  })

  test("a connection's cached sequence numbers are dropped", async () => {
    const { db, app } = await start()
    const next = async () => (await app.query("SELECT nextval('tickets')")).rows[0].nextval
    expect([await next(), await next()]).toEqual(['1', '2'])
    await db.reset()
    expect(await next()).toBe('1')
  })
})

describe('after DDL', () => {
  needs('psql', 'command -v psql')
  const seeded = (sql, database = {}) =>
    box.database(
      box.project({
        'seed.sql': sql,
        'harness.config.yaml': { database: { engine: 'postgres', migrate: 'seed.sql', ...database } },
      }),
    )

  test('large objects keep their ids and content', async () => {
    const db = await seeded('CREATE TABLE files AS SELECT lo_from_bytea(0, random()::text::bytea) AS id;')
    const files = () => column(db.url, "SELECT id || encode(lo_get(id), 'hex') FROM files")
    const seed = await files()
    for (const change of ['CREATE TABLE stray ()', "SELECT lo_put(id, 0, 'changed') FROM files"]) {
      await column(db.url, change)
      await db.reset()
      expect(await files(), change).toEqual(seed)
    }
  })

  test('a table whose name is new each time keeps its name', async () => {
    const db = await seeded("DO $$ BEGIN EXECUTE format('CREATE TABLE %I AS SELECT 1', gen_random_uuid()); END $$;")
    const tables = () => column(db.url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    const [name] = await tables()
    await column(db.url, `DROP TABLE "${name}"; CREATE TABLE stray ()`)
    await db.reset()
    expect(await tables()).toEqual([name])
    expect(await column(db.url, `TABLE "${name}"`)).toEqual([1])
  })

  test("the role needn't own public, as before Postgres 15", async () => {
    const disown = 'ALTER SCHEMA public OWNER TO postgres; GRANT ALL ON SCHEMA public TO PUBLIC'
    const db = await seeded(`CREATE EXTENSION citext; ${SCHEMA} CREATE STATISTICS s ON day, team FROM early;`, {
      url: plainRole,
      migrate: [`psql ${new URL('/', server.url).href}$PGDATABASE -c '${disown}'`, 'seed.sql'],
    })
    const app = await connected(db.url)
    const seed = await state(app)
    await app.query(DDL[1])
    await db.reset()
    expect(await state(app)).toEqual(seed)
  })

  test('a cleaner may have emptied every table, the ledger too', async () => {
    const db = await seeded("CREATE TABLE notes AS SELECT 1 AS id, 'one' AS body;")
    const all = "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname !~ '^(pg_|information)'"
    await column(db.url, `TRUNCATE ${(await column(db.url, all)).join()}`)
    await db.reset()
    expect(await bodies(db.url)).toEqual(['one'])
  })
})

describe('with open transactions', () => {
  let project
  beforeAll(() => {
    const files = notes({ engine: 'postgres' })
    project = box.project({ ...files, 'migrations/2.sql': 'CREATE TABLE other AS SELECT generate_series(1, 2000) a;' })
  })

  test('a reader stalls nothing, and an untouched table is not rewritten', async () => {
    const db = await box.database(project)
    const versions = () => column(db.url, 'SELECT DISTINCT xmin::text FROM other')
    const before = await versions()
    const reader = await connected(db.url)
    await reader.query('BEGIN; SELECT FROM notes')
    await column(db.url, 'DELETE FROM notes')
    await db.reset()
    expect(await bodies(db.url)).toEqual(['one', 'two'])
    expect(await versions()).toEqual(before)
    await reader.query('COMMIT')
  })

  test.each(["INSERT INTO notes VALUES (3, 'late')", 'CREATE TABLE late ()'])(
    '%s, not yet committed, is waited for and undone',
    async (change) => {
      const db = await box.database(project)
      const app = await connected(db.url)
      await app.query(`BEGIN; ${change}`)
      await Promise.all([db.reset(), app.query('SELECT pg_sleep(0.3); COMMIT')])
      expect(await bodies(db.url)).toEqual(['one', 'two'])
      expect(await column(db.url, "SELECT to_regclass('late')")).toEqual([null])
    },
  )

  test("a write that stays open fails the reset, but not that of another schema's", async () => {
    const shared = box.project(notes({ engine: 'postgres', isolation: 'schema' }))
    const [db, other] = [await box.database(shared), await box.database(shared)]
    const app = await connected(db.url)
    await app.query("BEGIN; INSERT INTO notes VALUES (3, 'late')")
    await other.reset()
    await expect(db.reset()).rejects.toMatchObject({ code: 'reset-blocked', detail: [expect.stringContaining('late')] })
    await app.query('COMMIT')
    await db.reset()
    expect(await bodies(db.url)).toEqual(['one', 'two'])
  })

  test('a lock that is never released is named, and its holder is not cut off', async () => {
    const db = await box.database(project)
    await column(db.url, "UPDATE notes SET body = 'changed'")
    const app = await connected(db.url)
    await app.query('BEGIN; SELECT FROM notes FOR UPDATE')
    await expect(db.reset()).rejects.toMatchObject({
      code: 'reset-blocked',
      detail: [expect.stringContaining('FOR UPDATE')],
    })
    await app.query('COMMIT')
    await db.reset()
    expect(await bodies(db.url)).toEqual(['one', 'two'])
  })

  test('it survives the loss of its connection and of its ledger, and a replica role', async () => {
    const db = await box.database(project)
    await db.reset()
    const others = 'FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()'
    for (const sabotage of [
      `SELECT pg_terminate_backend(pid) ${others}`,
      'DROP SCHEMA harness_reset CASCADE',
      'SET session_replication_role = replica',
    ]) {
      await column(db.url, `${sabotage}; DELETE FROM notes`)
      await db.reset()
      expect(await bodies(db.url)).toEqual(['one', 'two'])
    }
  })

  test('many resets leave a table small and in order', async () => {
    const db = await box.database(project)
    const app = await connected(db.url)
    for (let round = 0; round < 40; round++) {
      await app.query('DELETE FROM other WHERE a = 5')
      await db.reset()
    }
    expect(await column(db.url, 'SELECT a FROM other')).toEqual(Array.from({ length: 2000 }, (_, index) => index + 1))
    expect(await column(db.url, "SELECT pg_relation_size('other') < 1200000")).toEqual([true])
  })
})
