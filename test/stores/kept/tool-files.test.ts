import { afterAll, expect, test } from 'vitest'
import { reviewToolFiles, toolFilesOf } from '../../../lib/stores/kept/tool-files.ts'
import { playground } from '../../support/playground.ts'

const box = playground()
afterAll(box.close)

const filesOf = (texts) =>
  toolFilesOf(box.at(box.dir).write(texts).path, [{ kind: 'command', inputs: Object.keys(texts) }])

/** `history` is what the tool has written in its own table. It arrives in the smallest pieces. */
async function review(had, now, history) {
  const dump = (read) => [...history.map((id) => `1\t${id}\t2\n`).join('')].forEach(read)
  const { repeats, extra } = await reviewToolFiles(filesOf(had), filesOf(now), dump)
  return [...repeats, ...extra]
}

const STAMP = '1700000000000'
const typeorm = (label, name, body = '') => ({
  [`m/${STAMP}-Sku.ts`]: `class ${label}${STAMP} { ${name ? `name = '${name}${STAMP}'` : ''}\n up() { ${body} } }`,
})
const SKU_AS_CODE = [`Sku${STAMP} as Code${STAMP} in m/${STAMP}-Sku.ts`]

test.each([
  ['class is renamed', typeorm('Sku'), typeorm('Code'), 'Sku', SKU_AS_CODE],
  ['class is renamed and edited', typeorm('Sku'), typeorm('Code', '', 'more()'), 'Sku', SKU_AS_CODE],
  ['class and name are changed', typeorm('Sku', 'Sku'), typeorm('Code', 'Code'), 'Sku', SKU_AS_CODE],
  ['name is changed', typeorm('Sku', 'Sku'), typeorm('Sku', 'Code'), 'Sku', SKU_AS_CODE],
  ['class is given another name', typeorm('Sku'), typeorm('Sku', 'Code'), 'Sku', SKU_AS_CODE],
  ['class is renamed, but keeps its name', typeorm('Sku', 'Sku'), typeorm('Code', 'Sku'), 'Sku', []],
  ['new class is in the history', typeorm('Sku'), typeorm('Code'), 'Code', []],
])('a TypeORM migration whose %s', async (_, had, now, known, expected) => {
  expect(await review(had, now, [STAMP, known + STAMP])).toEqual(expected)
})

test.each([
  ['Liquibase', 'log.xml', (id) => `<changeSet id="${id}"/>`, 'add-sku', 'sku'],
  ['Liquibase', 'log.yaml', (id) => `- changeSet:\n    id: ${id}`, 'add-sku', 'sku'],
  ['Umzug', 'all.js', (id) => `[{ name: '${id}', up }]`, '01-sku', '02-sku'],
  ['Alembic', 'm/sku.py', (id) => `revision: str = '${id}'`, 'ae1027a6acf', 'sku'],
  ['Drizzle', 'm/_journal.json', (id) => `{ "when": ${id} }`, STAMP, '1800000000000'],
])('%s would repeat a migration that has another label in %s', async (_, file, text, from, to) => {
  const [had, now] = [{ [file]: text(from) }, { [file]: text(to) }]
  expect(await review(had, now, [from])).toEqual([`${from} as ${to} in ${file}`])
  expect(await review(had, now, [to])).toEqual([])
  expect(await review(had, { [file]: `${text(to)} with other work` }, [from])).toEqual([])
})

const django = (after) => `# Generated after ${after}\ndependencies = [("shop", "${after}")]\nRunSQL("UPDATE a")`

test.each([
  ['Knex or Sequelize', 'm/2_a.js', 'm/3_a.js', ['2_a.js']],
  ['Knex, without numbers', 'm/a.js', 'm/b.js', ['a.js']],
  ['Knex, by its label alone', 'm/20240101120000_a.js', 'm/20240101120000_b.js', ['20240101120000_a.js']],
  ['Prisma', 'm/20240101_a/migration.sql', 'm/20240202_a/migration.sql', ['20240101_a']],
  ['Rails', 'm/20240101120000_a.rb', 'm/20240202120000_a.rb', ['20240101120000']],
  ['Laravel', 'm/2024_01_01_000000_a.php', 'm/2024_01_02_000000_a.php', ['2024_01_01_000000_a']],
  ['golang-migrate, which keeps only a number', 'm/002_a.up.sql', 'm/005_a.up.sql', ['2']],
  ['Drizzle, which keeps only hashes', 'm/0002_red_fox.sql', 'm/0003_old_owl.sql', []],
])('%s would repeat %s as %s', async (_, from, to, history) => {
  expect(await review({ [from]: 'A' }, { [to]: 'A' }, history)).toEqual([`${from} as ${to}`])
})

test.each([
  ['Rails knows its number', 'm/20240101120000_a.rb', 'm/20240101120000_b.rb', ['20240101120000']],
  ['Alembic knows its revision', 'm/ae1027a6acf_a.py', 'm/2024_ae1027a6acf_b.py', ['ae1027a6acf']],
  ['only the folder has moved', 'm/2_a.js', 'db/m/2_a.js', ['2_a.js']],
  ['the history has been mended', 'm/2_a.js', 'm/3_a.js', ['3_a.js']],
  ['it is no migration', 'm/helpers.js', 'm/shared.js', []],
])('nothing is repeated where %s', async (_, from, to, history) => {
  expect(await review({ [from]: 'A' }, { [to]: 'A' }, history)).toEqual([])
})

test.each([
  [
    'a renumbering that rewrites its label and dependencies',
    { 'm/0002_auto.py': django('0001_initial') },
    { 'm/0003_prices.py': django('0002_theirs') },
    ['0002_auto'],
    ['m/0002_auto.py as m/0003_prices.py'],
  ],
  [
    'a TypeORM migration whose class is renamed with its file',
    { 'm/1700000000000-add-sku.ts': 'class AddSku1700000000000 {}' },
    { 'm/1700000000000-Sku.ts': 'class Sku1700000000000 {}' },
    ['1700000000000', 'AddSku1700000000000'],
    ['m/1700000000000-add-sku.ts as m/1700000000000-Sku.ts'],
  ],
  [
    'one whose new class ends as the old one did',
    { 'm/1700000000000-Sku.ts': 'class Sku1700000000000 {}' },
    { 'm/1700000000000-AddSku.ts': 'class AddSku1700000000000 {}' },
    ['1700000000000', 'Sku1700000000000'],
    ['m/1700000000000-Sku.ts as m/1700000000000-AddSku.ts'],
  ],
  [
    'one that keeps its class',
    { 'm/1700000000000-Sku.ts': 'class Sku1700000000000 {}' },
    { 'm/1800000000000-Sku.ts': 'class Sku1700000000000 {}' },
    ['1700000000000', 'Sku1700000000000'],
    [],
  ],
  ['one that edits the file too', { 'm/2_a.js': 'A' }, { 'm/3_a.js': 'B' }, ['2_a.js'], ['m/2_a.js as m/3_a.js']],
  ['one whose name another takes', { 'm/2.js': 'A' }, { 'm/2.js': 'B', 'm/3.js': 'A' }, ['2.js'], ['m/2.js as m/3.js']],
  ['one that was rolled back first', { 'm/1.js': 'A', 'm/2.js': 'B' }, { 'm/1.js': 'A', 'm/3.js': 'B' }, ['1.js'], []],
  ['a second file with the same text', { 'm/1.js': 'A' }, { 'm/1.js': 'A', 'm/2.js': 'A' }, ['1.js'], []],
  ["another branch's", { 'm/2_a.js': 'A' }, { 'm/2_b.js': 'B' }, ['2_a.js'], ['migration m/2_a.js']],
  ['an edited one', { 'm/1.js': 'x * 100' }, { 'm/1.js': 'x * 1000' }, ['1.js'], ['another version of m/1.js']],
  ['an edited id', { 'm/1.js': 'id: "a"' }, { 'm/1.js': 'id: "b"' }, ['1.js', 'a'], ['another version of m/1.js']],
  ['a formatted one', { 'm/1.js': 'run("a");' }, { 'm/1.js': "// Why\r\nrun(\r\n  'a',\r\n)" }, ['1.js'], []],
  ["the tool's own schema file", { 'db/schema.rb': 'A' }, { 'db/schema.rb': 'B' }, [], []],
])('%s', async (_, had, now, history, expected) => {
  expect(await review(had, now, history)).toEqual(expected)
})
