import { escapeLiteral, type Client } from 'pg'
import type { PostgresAddress } from '../address.ts'
import { administer } from '../connect.ts'
import { ledgerOf } from '../resource.ts'
import { largeObjectsOf, relationsOf, shapeFunction } from './shape.ts'

// The ledger is a schema beside the data. It holds the seed's rows as text, so that no DDL of a test depends on it
// or breaks it, and a list of the tables written to, which a statement trigger on each keeps.

/** For a session that writes rows as text or reads them back, whatever the database's own settings are. */
export const EXACT = `
  SET datestyle = iso; SET intervalstyle = postgres; SET extra_float_digits = 3;
  SET row_security = off; SET statement_timeout = 0; SET default_transaction_isolation = 'read committed';
  SET default_transaction_read_only = off; SET jit = off`

const ROWS_PER_PART = 1000

/** A query, for `format`, whose answer stands for all the rows of the materialized view `%s`. */
const VIEW_DIGEST = 'SELECT coalesce(sum(hashtextextended(ROW(v.*)::text, 0)), 0) FROM %s v'

/** Takes a database's present rows and sequences for its seed. */
export function track({ url, schema }: PostgresAddress): Promise<void> {
  return administer(url, async (client) => {
    const ledger = ledgerOf(schema)
    await client.query(EXACT)
    await client.query(`
      DROP SCHEMA IF EXISTS ${ledger} CASCADE;
      CREATE SCHEMA ${ledger};
      CREATE TABLE ${ledger}.parts (name text, part bigint, rows text, PRIMARY KEY (name, part));
      CREATE TABLE ${ledger}.tables (id oid, name text, columns text, count bigint, bytes bigint, since xid, restored bool);
      CREATE TABLE ${ledger}.sequences (name text, value bigint, called bool, cached bool);
      CREATE TABLE ${ledger}.views (name text, digest numeric);
      CREATE TABLE ${ledger}.objects AS ${largeObjectsOf(schema)};
      CREATE TABLE ${ledger}.written (id oid);
      CREATE TABLE ${ledger}.state (shape numeric);
      INSERT INTO ${ledger}.state VALUES (NULL);
      -- It only appends: a read or a unique key would make the app's transactions conflict with each other.
      CREATE FUNCTION ${ledger}.note() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
        IF pg_catalog.current_setting('harness.resetting', true) IS DISTINCT FROM 'on' THEN
          INSERT INTO ${ledger}.written VALUES (TG_RELID);
        END IF;
        RETURN NULL;
      END $$;
      DO $$ DECLARE it record; BEGIN
        FOR it IN ${relationsOf(schema, ['r'])} LOOP
          EXECUTE format('INSERT INTO ${ledger}.parts SELECT $1, n / ${ROWS_PER_PART}, array_agg(r ORDER BY n)::text
            FROM (SELECT (t.*)::%1$s AS r, row_number() OVER () AS n FROM ONLY %1$s t) s GROUP BY 2', it.name) USING it.name;
          EXECUTE format('INSERT INTO ${ledger}.tables (name, count, bytes) SELECT $1, count(*), $2 FROM ONLY %s', it.name)
            USING it.name, pg_relation_size(it.oid);
        END LOOP;
        FOR it IN ${relationsOf(schema, ['m'])} AND relispopulated LOOP
          EXECUTE format('INSERT INTO ${ledger}.views SELECT $1, (${VIEW_DIGEST})', it.name) USING it.name;
        END LOOP;
        FOR it IN SELECT * FROM (${relationsOf(schema, ['S'])}) r JOIN pg_sequence ON seqrelid = oid LOOP
          EXECUTE format('INSERT INTO ${ledger}.sequences SELECT $1, last_value, is_called, $2 FROM %s', it.name)
            USING it.name, it.seqcache > 1;
        END LOOP;
      END $$`)
    await watch(client, schema)
    await noteShape(client, schema)
  })
}

/** Ties the ledger to the tables that now have its names. Rows older than this moment are the seed's. */
export async function watch(client: Client, schema: string | undefined): Promise<void> {
  const ledger = ledgerOf(schema)
  const { rows } = await client.query<{ name: string }>(`${relationsOf(schema, ['m'])} AND relispopulated`)
  const shape = shapeFunction(
    schema,
    rows.map(({ name }) => name),
  )
  await client.query(`
    CREATE OR REPLACE FUNCTION ${ledger}.shape() RETURNS numeric LANGUAGE plpgsql
      SET plan_cache_mode = force_generic_plan AS ${escapeLiteral(shape)};
    UPDATE ${ledger}.tables SET id = to_regclass(name), since = pg_current_xact_id()::xid, restored = false, columns = (
      SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
      WHERE attrelid = to_regclass(name) AND attnum > 0 AND NOT attisdropped AND attgenerated = '');
    DO $$ DECLARE it record; BEGIN
      FOR it IN ${relationsOf(schema, ['r', 'p'])} LOOP
        EXECUTE format('CREATE TRIGGER harness_reset BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %1$s
          EXECUTE FUNCTION ${ledger}.note(); ALTER TABLE ONLY %1$s ENABLE ALWAYS TRIGGER harness_reset', it.name);
      END LOOP;
    END $$`)
}

/**
 * After the steps have run again and the tables have the seed's rows. Nothing can write to a materialized view, so
 * one that came out differently is refreshed from those rows.
 */
export async function restoreObjectsAndViews(client: Client, schema: string | undefined): Promise<void> {
  const ledger = ledgerOf(schema)
  const objects = largeObjectsOf(schema)
  await client.query(`
    SELECT lo_unlink(oid) FROM (${objects} EXCEPT TABLE ${ledger}.objects) new;
    SELECT lo_from_bytea(oid, data) FROM (TABLE ${ledger}.objects EXCEPT ${objects}) lost;
    DO $$ DECLARE it record; present numeric; BEGIN
      FOR it IN SELECT * FROM ${ledger}.views ORDER BY to_regclass(name) LOOP
        EXECUTE format('${VIEW_DIGEST}', it.name) INTO present;
        IF present <> it.digest THEN EXECUTE format('REFRESH MATERIALIZED VIEW %s', it.name); END IF;
      END LOOP;
    END $$`)
}

export async function noteShape(client: Client, schema: string | undefined): Promise<void> {
  await client.query(`UPDATE ${ledgerOf(schema)}.state SET shape = ${ledgerOf(schema)}.shape()`)
}
