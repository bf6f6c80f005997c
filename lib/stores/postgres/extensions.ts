import type { Client } from 'pg'
import { expecting } from '../../errors/expected.ts'

/** A database has each extension once, so those that stacks create go here instead of leaving with one of them. */
export const EXTENSIONS = 'harness_extensions'

/** A statement that keeps every other stack from making or dropping that schema until this transaction ends. */
export const LOCK_EXTENSIONS = `SELECT pg_advisory_xact_lock(hashtextextended('${EXTENSIONS}', 0));`

/** A session refreshes its catalog cache when it first locks a table, which a wait for an advisory lock doesn't do. */
const SEE_CHANGES = 'SELECT FROM pg_catalog.pg_seclabel LIMIT 0;'

/** Statements, for one query, that make it. */
export const OPEN_EXTENSIONS = `${LOCK_EXTENSIONS} ${SEE_CHANGES} CREATE SCHEMA IF NOT EXISTS ${EXTENSIONS};`

/** Something depends on it, or it is another role's. */
export const SOMEBODY_ELSES: readonly string[] = ['2BP01', '42501']

/** Drops that schema once no stack has one of its own. Without CASCADE, anything of the user's that needs it keeps it. */
export async function dropUnusedExtensions(client: Client): Promise<void> {
  const isUnused = `ARRAY(SELECT nspname::text FROM pg_namespace WHERE nspname ~ '^harness_') = '{${EXTENSIONS}}'`
  // The first look spares the wait for a stack that holds the lock through a long migration.
  const block = `DO $$ DECLARE names text; BEGIN
    IF NOT ${isUnused} THEN RETURN; END IF;
    EXECUTE $lock$${LOCK_EXTENSIONS}$lock$;
    IF NOT ${isUnused} THEN RETURN; END IF;
    SELECT string_agg(quote_ident(extname), ', ') INTO names FROM pg_extension WHERE extnamespace = '${EXTENSIONS}'::regnamespace;
    IF names IS NOT NULL THEN EXECUTE 'DROP EXTENSION ' || names; END IF;
    DROP SCHEMA ${EXTENSIONS};
  END $$`
  await client.query(block).catch(expecting(SOMEBODY_ELSES))
}
