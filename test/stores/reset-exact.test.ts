import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { findBinaries } from '../../lib/stores/postgres/binaries.ts'
import { needs } from '../support/needs.ts'
import { root } from '../support/sandbox.ts'
import { addPlainRole, column, connected, existingServer, libraryBox } from './support.ts'

needs('pg_dump', 'command -v pg_dump')

const box = libraryBox()

/** The one on Debian's PATH is a Perl script, which takes longer to choose the program than that takes to dump. */
const PG_DUMP = [join(findBinaries(root)?.dir ?? '', 'pg_dump')].find(existsSync) ?? 'pg_dump'

/** What any role can make in a schema of its own. */
const SCHEMA = `
CREATE TYPE plan AS ENUM ('free', 'paid');
CREATE TYPE span AS (low int, high int);
CREATE DOMAIN code AS text COLLATE "C" DEFAULT 'x' NOT NULL CHECK (VALUE <> '');
CREATE FUNCTION shout(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT upper($1)';
CREATE TABLE shops (
  id int GENERATED ALWAYS AS IDENTITY (START 5 INCREMENT 2) PRIMARY KEY, name text NOT NULL, plan plan DEFAULT 'free',
  code code, hours span, loud text GENERATED ALWAYS AS (shout(name)) STORED, made timestamptz DEFAULT clock_timestamp(),
  kind varchar(9) CHECK (kind IN ('a', 'it''s')), owner int) WITH (fillfactor = 70);
CREATE UNIQUE INDEX shops_name ON shops (shout(name)) WHERE plan = 'paid';
ALTER TABLE shops ALTER name SET STATISTICS 50, ALTER name SET STORAGE external, ALTER name SET (n_distinct = 3);
CREATE TABLE staff (id serial PRIMARY KEY, shop int NOT NULL REFERENCES shops DEFERRABLE INITIALLY DEFERRED, pay int,
  shift int4range, rank int UNIQUE DEFERRABLE, EXCLUDE USING gist (shift WITH &&));
ALTER TABLE shops ADD FOREIGN KEY (owner) REFERENCES staff ON DELETE SET NULL;
ALTER TABLE staff REPLICA IDENTITY USING INDEX staff_pkey, CLUSTER ON staff_pkey;
CREATE TABLE sales (id bigserial, day date NOT NULL, shop int REFERENCES shops ON DELETE CASCADE, total int CHECK (total > 0),
  PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE sales_old PARTITION OF sales FOR VALUES FROM (MINVALUE) TO ('2020-01-01') PARTITION BY HASH (id);
CREATE TABLE sales_old_all PARTITION OF sales_old FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE sales_new PARTITION OF sales DEFAULT;
CREATE INDEX by_shop ON sales (shop);
ALTER INDEX sales_new_shop_idx RENAME TO renamed;
CREATE TABLE refunds (sale bigint, day date, FOREIGN KEY (sale, day) REFERENCES sales ON DELETE CASCADE);
CREATE UNLOGGED TABLE log (what text CHECK (what <> ''));
CREATE UNLOGGED TABLE errors (level int) INHERITS (log);
CREATE TABLE secrets (shop int REFERENCES shops ON DELETE CASCADE, word text);
CREATE TABLE legacy (amount int, shop int, code code);
CREATE TABLE twin_a AS SELECT 'a' AS name;
CREATE TABLE twin_b AS SELECT 'b' AS name;
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO log VALUES (TG_OP); RETURN NULL; END $$;
CREATE TRIGGER note AFTER INSERT OR DELETE ON sales FOR EACH ROW EXECUTE FUNCTION note();
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON staff INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER replica AFTER INSERT OR DELETE ON staff FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER off AFTER INSERT ON staff EXECUTE FUNCTION note();
ALTER TABLE staff ENABLE REPLICA TRIGGER replica, DISABLE TRIGGER off;
CREATE VIEW paying WITH (security_barrier) AS SELECT shops.id, name, count(staff) FROM shops JOIN staff ON shop = shops.id GROUP BY 1;
CREATE FUNCTION first_shop() RETURNS shops LANGUAGE sql AS 'SELECT * FROM shops LIMIT 1';
CREATE STATISTICS pay_by_shop ON shop, pay FROM staff;
INSERT INTO shops (name, hours, kind) VALUES ('red', (9, 17), 'a'), (E'bl"ue\\\\', NULL, NULL);
INSERT INTO staff (shop, pay, shift, rank) VALUES (5, 10, '[1,2)', 1), (7, 20, '[2,3)', 2);
UPDATE shops SET owner = 1;
INSERT INTO sales (day, shop, total) VALUES ('2019-01-01', 5, 1), ('2021-01-01', 7, 2);
INSERT INTO refunds VALUES (1, '2019-01-01');
INSERT INTO errors VALUES ('inherited', 1);
INSERT INTO secrets VALUES (5, 'mine'), (7, 'theirs');
INSERT INTO legacy VALUES (-1, 404, 'too long'), (2, 5, 'ok');
ALTER TABLE legacy ADD CHECK (amount > 0) NOT VALID, ADD FOREIGN KEY (shop) REFERENCES shops NOT VALID;
ALTER DOMAIN code ADD CHECK (length(VALUE) < 5) NOT VALID;
CREATE RULE keep AS ON DELETE TO twin_b DO INSTEAD NOTHING;
ALTER TABLE twin_b ENABLE ALWAYS RULE keep;
CREATE POLICY own ON secrets AS PERMISSIVE FOR ALL TO PUBLIC USING (shop = 5) WITH CHECK (word <> '');
ALTER TABLE secrets ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE MATERIALIZED VIEW payroll AS SELECT sum(pay) FROM staff;
CREATE MATERIALIZED VIEW later AS SELECT pay FROM staff WITH NO DATA;
GRANT SELECT, UPDATE (name) ON shops TO pg_monitor;
REVOKE EXECUTE ON FUNCTION first_shop FROM PUBLIC;
COMMENT ON TABLE shops IS 'It''s a shop';
COMMENT ON COLUMN shops.name IS 'Its name';
COMMENT ON CONSTRAINT legacy_amount_check ON legacy IS 'From now on';`

/** What belongs to a whole database. */
const DATABASE = `
CREATE EXTENSION citext;
CREATE SCHEMA "Other one";
CREATE TABLE "Other one".tags AS SELECT 'A'::citext AS tag, lo_from_bytea(0, random()::text::bytea) AS file;
CREATE PUBLICATION some_tables FOR TABLE staff;
ALTER DEFAULT PRIVILEGES IN SCHEMA "Other one" GRANT SELECT ON TABLES TO pg_monitor;
DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path TO public, "Other one"', current_database()); END $$;`

/** What takes a superuser. */
const SUPERUSER = `
CREATE MATERIALIZED VIEW stale AS SELECT count(*), clock_timestamp() FROM log;
CREATE UNIQUE INDEX ON stale (count);
CREATE TABLE reference AS SELECT 1 AS id;
ALTER TABLE reference REPLICA IDENTITY FULL;
ALTER EXTENSION citext ADD TABLE reference;
SET session_replication_role = replica;
INSERT INTO secrets VALUES (404, 'orphan');
RESET session_replication_role;
ALTER TABLE legacy OWNER TO pg_monitor;
CREATE FUNCTION public.note_ddl() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
  IF to_regclass('public.log') IS NOT NULL THEN INSERT INTO public.log VALUES (TG_TAG); END IF; END $$;
CREATE EVENT TRIGGER ddl ON ddl_command_end EXECUTE FUNCTION note_ddl();
ALTER EVENT TRIGGER ddl ENABLE ALWAYS;`

const OPERATORS = `
CREATE AGGREGATE total(int) (SFUNC = int4pl, STYPE = int, INITCOND = '0', COMBINEFUNC = int4pl, PARALLEL = safe);
CREATE AGGREGATE gathered(item anynonarray) (SFUNC = array_agg_transfn, STYPE = internal, FINALFUNC = array_agg_finalfn, FINALFUNC_EXTRA);
CREATE AGGREGATE most(int) (SFUNC = int4larger, STYPE = int, SORTOP = >);
CREATE AGGREGATE rows(*) (SFUNC = int8inc, STYPE = bigint, INITCOND = 0);
CREATE OPERATOR === (FUNCTION = int4eq, LEFTARG = int, RIGHTARG = int, COMMUTATOR = ===, NEGATOR = !==, RESTRICT = eqsel, HASHES);
CREATE OPERATOR !== (FUNCTION = int4ne, LEFTARG = int, RIGHTARG = int, NEGATOR = ===);
CREATE OPERATOR !!! (FUNCTION = shout, RIGHTARG = text);
CREATE CAST (varchar AS plan) WITH INOUT AS IMPLICIT;
CREATE FUNCTION breadth(span) RETURNS int LANGUAGE sql AS 'SELECT $1.high - $1.low';
CREATE CAST (span AS int) WITH FUNCTION breadth;
CREATE VIEW totals AS SELECT total(pay) FROM staff WHERE shop === 5;`

const OPERATOR_CHANGES = ['DROP AGGREGATE total(int) CASCADE; DROP OPERATOR !== (int, int); DROP CAST (span AS int)']

const CHANGES = [
  "INSERT INTO shops (name) VALUES ('new'); UPDATE staff SET rank = 3 - rank",
  'DELETE FROM sales; DELETE FROM log',
  'UPDATE legacy SET amount = 9 WHERE amount = 2',
  "UPDATE secrets SET word = 'changed'; UPDATE twin_b SET name = 'changed'",
  'UPDATE staff SET pay = 0; REFRESH MATERIALIZED VIEW payroll',
  'REFRESH MATERIALIZED VIEW later; REFRESH MATERIALIZED VIEW payroll WITH NO DATA',
  'ALTER TABLE shops ADD extra int, ALTER id SET INCREMENT 9',
  'ALTER TABLE staff DROP pay CASCADE',
  'ALTER TABLE errors DROP level; ALTER TABLE errors ADD level int; ALTER TYPE span DROP ATTRIBUTE high, ADD ATTRIBUTE high int',
  'ALTER TABLE sales RENAME total TO sum',
  'ALTER TABLE sales DETACH PARTITION sales_new; CREATE TABLE sales_next PARTITION OF sales DEFAULT',
  'DROP TABLE sales_old CASCADE',
  'DROP INDEX by_shop; ALTER TABLE sales DROP CONSTRAINT sales_total_check; UPDATE sales SET total = -1',
  'ALTER TABLE errors NO INHERIT log; ALTER TABLE shops ALTER name DROP NOT NULL; UPDATE shops SET name = NULL',
  'ALTER TABLE twin_a RENAME TO t; ALTER TABLE twin_b RENAME TO twin_a; ALTER TABLE t RENAME TO twin_b',
  "ALTER TYPE plan RENAME VALUE 'free' TO 'gratis'; ALTER TYPE span RENAME ATTRIBUTE low TO start",
  "CREATE OR REPLACE FUNCTION shout(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT $1'",
  'ALTER TABLE secrets DISABLE ROW LEVEL SECURITY; DROP POLICY own ON secrets',
  'ALTER TABLE staff DISABLE TRIGGER USER; UPDATE staff SET pay = 1; ALTER TABLE staff ENABLE TRIGGER USER',
  "REVOKE ALL ON shops FROM pg_monitor; GRANT ALL ON staff TO PUBLIC; COMMENT ON VIEW paying IS 'new'; COMMENT ON TABLE shops IS NULL",
  'CREATE OPERATOR === (FUNCTION = int4eq, LEFTARG = int, RIGHTARG = int); CREATE AGGREGATE total(int) (SFUNC = int4pl, STYPE = int)',
]

const DATABASE_CHANGES = [
  'SELECT lo_put(file, 0, \'changed\'), lo_create(0) FROM "Other one".tags',
  'CREATE EXTENSION pg_trgm; CREATE SCHEMA more; ALTER PUBLICATION some_tables SET TABLE shops',
  "DO $$ BEGIN EXECUTE format('ALTER DATABASE %1$I RESET ALL; ALTER DATABASE %1$I SET timezone TO 5', current_database()); END $$",
  'DROP SCHEMA "Other one" CASCADE; ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC',
]

const SUPERUSER_CHANGES = [
  "INSERT INTO log VALUES ('more'); REFRESH MATERIALIZED VIEW CONCURRENTLY stale",
  'UPDATE reference SET id = 2',
  'ALTER TABLE staff DISABLE TRIGGER ALL; UPDATE staff SET shop = 404; ALTER TABLE shops OWNER TO pg_monitor',
  'DROP FUNCTION note_ddl CASCADE',
  'ALTER EVENT TRIGGER ddl DISABLE',
]

let server
let plainRole
beforeAll(async () => {
  server = await existingServer()
  plainRole = await addPlainRole(server)
})
afterAll(() => server.close())

/** The schema, rows, sequences and settings, as a superuser sees them. */
async function dump({ url, env }) {
  const superuser = new URL(new URL(url).pathname, server.url).href
  const part = env.DATABASE_SCHEMA
    ? ['--schema', env.DATABASE_SCHEMA]
    : ['--exclude-schema=harness_reset', '--blobs', '--create']
  const text = execFileSync(PG_DUMP, [...part, superuser], { encoding: 'utf8' }).replace(/^\\(un)?restrict .*/gm, '')
  // pg_dump leaves out the rows of materialized views and of extensions' tables.
  const rows = await column(
    superuser,
    `SELECT query_to_xml('TABLE ' || oid::regclass, true, true, '')::text FROM pg_class
    WHERE relname IN ('payroll', 'stale', 'reference') AND relnamespace = '${env.DATABASE_SCHEMA ?? 'public'}'::regnamespace ORDER BY relname`,
  )
  return [text, ...rows].join('\n')
}

/** A database whose steps count their runs. */
async function seeded(sql, database) {
  const project = box.project({
    'seed.sql': sql,
    'harness.config.yaml': {
      database: { engine: 'postgres', migrate: ['seed.sql', 'printf . >> runs'], inputs: 'seed.sql', ...database },
    },
  })
  const db = await box.database(project)
  return { db, runs: () => readFileSync(join(project.path, 'runs'), 'utf8').length }
}

test.each([
  [
    'a superuser',
    () => ({ url: server.url }),
    SCHEMA + DATABASE + SUPERUSER,
    [...CHANGES, ...DATABASE_CHANGES, ...SUPERUSER_CHANGES],
  ],
  ['a plain role', () => ({ url: plainRole }), SCHEMA + DATABASE, [...CHANGES, ...DATABASE_CHANGES]],
  ['a schema of a plain role', () => ({ url: plainRole, isolation: 'schema' }), SCHEMA, CHANGES],
])(
  'for %s, every change is undone to the letter of a dump, and no step runs again',
  async (_, database, sql, changes) => {
    const { db, runs } = await seeded(sql, database())
    const app = await connected(db.url)
    const seed = await dump(db)
    for (const change of changes) {
      await app.query(change)
      await db.reset()
      expect(await dump(db), change).toBe(seed)
      expect(runs(), change).toBe(1)
    }
  },
  120_000,
)

describe('when a test drops the whole schema', () => {
  test('it is made again from its definitions', async () => {
    const { db, runs } = await seeded(SCHEMA + DATABASE, { url: server.url })
    const seed = await dump(db)
    await column(db.url, 'DROP SCHEMA public CASCADE')
    await db.reset()
    expect(await dump(db)).toBe(seed)
    expect(runs()).toBe(1)
  })

  test.each([
    ['made from its definition, under an open connection', OPERATORS, true],
    [
      'cloned again, if it has no definition',
      'CREATE TYPE shift AS RANGE (SUBTYPE = time); CREATE TABLE shifts (at shift);',
      false,
    ],
  ])('what is unusual is %s, and no step runs on its leftovers', async (_, sql, isOpen) => {
    const { db, runs } = await seeded(
      `CREATE SCHEMA app; CREATE TABLE notes AS SELECT random(); ${SCHEMA} ${sql}
      DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path TO app, public', current_database()); END $$;`,
      { url: server.url },
    )
    const seed = await dump(db)
    const app = isOpen && (await connected(db.url))
    for (const change of [...(isOpen ? OPERATOR_CHANGES : []), 'DROP SCHEMA public CASCADE', 'DELETE FROM notes']) {
      await (app ? app.query(change) : column(db.url, change))
      await db.reset()
      expect(await dump(db), change).toBe(seed)
    }
    expect(runs()).toBe(1)
  })
})

test("a database that is open can't be cloned again, so the reset fails with the cause until it is closed", async () => {
  const { db } = await seeded('CREATE COLLATION bytes FROM "C";', { url: plainRole })
  const [seed, databases] = [await dump(db), await server.databases()]
  const app = await connected(db.url)
  await app.query('DROP COLLATION bytes')
  await expect(db.reset()).rejects.toMatchObject({
    code: 'reset-failed',
    message: expect.stringContaining("collation public.bytes can't be made as it was"),
    detail: [expect.stringContaining('is being accessed by other users')],
  })
  await app.end()
  await db.reset()
  expect([await dump(db), await server.databases()]).toEqual([seed, databases])
})

test('a publication of all tables has only the tables of the app, with or without a key', async () => {
  const sql = 'CREATE TABLE events AS SELECT 1 AS id; CREATE PUBLICATION changes FOR ALL TABLES;'
  const { db } = await seeded(sql, { url: server.url })
  const seed = await dump(db)
  expect(await column(db.url, 'SELECT tablename FROM pg_publication_tables')).toEqual(['events'])
  await column(db.url, 'INSERT INTO events VALUES (2)')
  await db.reset()
  expect(await dump(db)).toBe(seed)
})

test('an event trigger that forbids DDL sees none', async () => {
  const { db } = await seeded(
    `CREATE TABLE notes AS SELECT 1 AS id; CREATE SEQUENCE tickets CACHE 5;
    CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'frozen'; END $$;
    CREATE EVENT TRIGGER frozen ON ddl_command_start EXECUTE FUNCTION refuse(); ALTER EVENT TRIGGER frozen ENABLE ALWAYS;`,
    { url: server.url },
  )
  await column(db.url, 'DELETE FROM notes')
  await db.reset()
  expect(await column(db.url, 'TABLE notes')).toEqual([1])
  await expect(column(db.url, 'DROP TABLE notes')).rejects.toThrow('frozen')
})

test.each([
  [
    'a check that the rows no longer pass',
    `CREATE SEQUENCE clock; CREATE TABLE notes (id int CONSTRAINT fresh CHECK (id >= nextval('clock'))); INSERT INTO notes VALUES (1);`,
    'DELETE FROM notes',
    'violates check constraint "fresh"',
  ],
  [
    'a view that reads the clock',
    'CREATE MATERIALIZED VIEW moment AS SELECT clock_timestamp();',
    'REFRESH MATERIALIZED VIEW moment',
    "a refresh doesn't give materialized view public.moment the seed's rows",
  ],
])('%s fails the reset with its cause', async (_, sql, change, cause) => {
  const { db } = await seeded(sql, { url: plainRole })
  await (await connected(db.url)).query(change)
  await expect(db.reset()).rejects.toMatchObject({ code: 'reset-failed', message: expect.stringContaining(cause) })
})
