/** pg_db_role_setting, with a row for each `name` and `value`. */
export const SETTINGS = `pg_db_role_setting, unnest(setconfig) setting, split_part(setting, '=', 1) name,
  substr(setting, length(name) + 2) value`

/** That value as SET takes it. A list is stored with its items quoted already. */
export const SETTING_VALUE = `CASE WHEN name ~ '^(search_path|temp_tablespaces)$|_libraries$' AND value <> '""' THEN value
  ELSE quote_literal(value) END`

/** A clone has neither its template's `ALTER DATABASE … SET` nor its grants. */
export function copySettings(from: string, to: string): string {
  return `DO $$
    DECLARE it record;
    BEGIN
      FOR it IN SELECT a.* FROM pg_database, aclexplode(datacl) a WHERE datname = ${from} LIMIT 1 LOOP
        EXECUTE format('REVOKE ALL ON DATABASE %I FROM PUBLIC', ${to});
      END LOOP;
      FOR it IN SELECT a.* FROM pg_database, aclexplode(datacl) a WHERE datname = ${from} LOOP
        EXECUTE format('GRANT %s ON DATABASE %I TO %s', it.privilege_type, ${to},
          CASE it.grantee WHEN 0 THEN 'PUBLIC' ELSE it.grantee::regrole::text END);
      END LOOP;
      FOR it IN
        SELECT setrole, name, ${SETTING_VALUE} AS value FROM ${SETTINGS}
        WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = ${from})
      LOOP
        EXECUTE format('ALTER %s DATABASE %I SET %s TO %s',
          CASE it.setrole WHEN 0 THEN '' ELSE 'ROLE ' || it.setrole::regrole::text || ' IN' END, ${to}, it.name, it.value);
      END LOOP;
    END $$`
}
