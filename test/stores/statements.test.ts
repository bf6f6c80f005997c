import fc from 'fast-check'
import { expect, test } from 'vitest'
import { DIALECT as postgres } from '../../lib/stores/postgres/dialect.ts'
import { DIALECT as sqlite } from '../../lib/stores/sqlite/file.ts'
import { statementsOf } from '../../lib/stores/steps/statements.ts'

const split = (sql, dialect) => [...statementsOf(sql, { postgres, sqlite }[dialect])].map(({ text }) => text)

const STATEMENTS = {
  postgres: [
    "SELECT 'a;b', 'it''s;', 'c:\\';",
    "SELECT E'\\';', e'a'';\\\\';",
    'SELECT 1 AS "a;""b";',
    'DO $$ BEGIN PERFORM 1; END $$;',
    'SELECT $tag$ $$; $tag$, a$b$c, $1;',
    'SELECT /* a; /* nested; */ b; */ 1 -- c;\n;',
    'CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2);',
    'CREATE OR REPLACE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END;',
    'BEGIN;',
    'END;',
    "SELECT 'é😀;', ARRAY[1];",
  ],
  sqlite: [
    "SELECT 'a;b', 'c:\\';",
    'SELECT [a;b], `c;d`, "e;f";',
    'CREATE TEMP TRIGGER t AFTER INSERT ON a BEGIN SELECT CASE WHEN 1 THEN 2 END; DELETE FROM b; END;',
    'SELECT /* /* a; */ 1;',
    'BEGIN TRANSACTION;',
    'END;',
  ],
}

test.each(['postgres', 'sqlite'])('%s statements come apart as they were put together', (dialect) => {
  const gap = fc.constantFrom('', ' ', '\r\n', "\n-- don't; \n", '/* ; */', ';\n')
  const parts = fc.array(fc.tuple(gap, fc.constantFrom(...STATEMENTS[dialect])))
  const property = fc.property(parts, (pairs) => {
    expect(split(pairs.flat().join(''), dialect)).toEqual(pairs.map(([, statement]) => statement))
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})

test("COPY's rows and psql's commands are not SQL", () => {
  const sql = "\\restrict k\nCOPY t (a) FROM stdin;\r\nit's;\r\n\\\\.\r\n\\.\r\nCOPY u FROM stdin;\n\\.\nSELECT 1"
  expect([...statementsOf(sql, postgres)].map(({ text, rows }) => [text, rows?.text])).toEqual([
    ['\\restrict k\n', undefined],
    ['COPY t (a) FROM stdin;', "it's;\r\n\\\\.\r\n"],
    ['COPY u FROM stdin;', ''],
    ['SELECT 1', undefined],
  ])
})

test.each(["'", '"', '$$', '/*', "E'\\"])('an unclosed %s runs to the end', (opener) => {
  expect(split(`SELECT 1; SELECT ${opener} ; SELECT 2;`, 'postgres')).toHaveLength(2)
})
