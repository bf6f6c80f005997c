import type { Client } from 'pg'
import { majorOf, queries } from '../connect.ts'
import { schemasOf } from './shape.ts'

/** Leaves what a new database or schema has, and the ledger. */
export async function empty(client: Client, schema: string | undefined): Promise<void> {
  const generated = async (query: string): Promise<string[]> =>
    (await client.query<{ format: string }>(query)).rows.map(({ format }) => format)
  const own = `FROM pg_namespace WHERE oid IN (${schemasOf(schema)}) AND pg_has_role(nspowner, 'USAGE')`
  const drops = await generated(`SELECT format('DROP SCHEMA %I CASCADE', nspname) ${own}`)
  // Before Postgres 15 only a superuser may drop `public`, so the things in it go one by one.
  const contents = await generated(`
    SELECT format('DROP %s IF EXISTS %s CASCADE', replace(type, ' object', ''), identity)
    FROM pg_depend d, pg_identify_object(classid, objid, 0)
    WHERE refclassid = 'pg_namespace'::regclass AND deptype = 'n'
      AND refobjid IN (${schemasOf(schema)} EXCEPT SELECT oid ${own})
      AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = (d.classid, d.objid) AND deptype IN ('e', 'i')
        AND (refclassid, refobjid) <> (classid, objid))`)
  const anew = schema
    ? [
        `CREATE SCHEMA ${schema}`,
        ...(await generated(
          `SELECT format('COMMENT ON SCHEMA %I IS %L', nspname, obj_description(oid, 'pg_namespace')) ${own}`,
        )),
      ]
    : [
        ...(await generated("SELECT format('DROP PUBLICATION %I', pubname) FROM pg_publication")),
        'SELECT lo_unlink(oid) FROM pg_largeobject_metadata',
        'CREATE SCHEMA IF NOT EXISTS public',
        `GRANT ${(await majorOf(client)) >= 15 ? 'USAGE' : 'ALL'} ON SCHEMA public TO PUBLIC`,
      ]
  await queries(client, [...drops, ...contents, ...anew])
}
