import { readFileSync } from 'node:fs'
import { parse } from 'dotenv'
import { expect, test } from 'vitest'
import { environmentWithoutStack } from '../../lib/env/no-stack.ts'
import { unclearLinesIn } from '../../lib/env/unclear-lines.ts'
import { serviceEnvironment } from '../../lib/env/variables.ts'
import { sandbox } from '../support/sandbox.ts'
import { ask, project, SERVER } from '../support/services.ts'
import { projectWith } from './support.ts'

function variablesFor(name, loaded, inherited = {}) {
  const stack = { kind: 'temporary', dir: '/stack', secret: 's', host: 'localhost', storeVariables: {} }
  const service = loaded.services.find((other) => other.name === name)
  return serviceEnvironment({ ...stack, project: loaded, numbers: { api: 4000 } }, inherited, service)
}

test('a reference in an env file means the value that wins, unless it is quoted or escaped', async () => {
  const config = {
    envFile: ['.env', '.env.local'],
    env: { DB_PORT: '${API_PORT}', COPY: '${DSN}?pool=2' },
    services: { api: { run: 'x', env: { ROLE: 'own' } } },
  }
  const lines = {
    DSN: ['db://${DB_HOST}:${DB_PORT}', 'db://shell:4000'],
    CHAIN: ['"${LATER}/${DSN}"', 'own/db://shell:4000'],
    LATER: ['${ROLE} # a comment', 'own'],
    SELF: ['http://${HOST}:${PORT}', 'http://127.0.0.1:4000'],
    SINGLE: ["'${PORT}'", '${PORT}'],
    ESCAPED: ['\\${PORT}$${PORT}', '${PORT}${PORT}'],
    DEFAULTS: ['${NONE:-${PORT}} ${EMPTY:-a} ${EMPTY-b}${DEFAULTS:-c}', '4000 a c'],
    UNDEFINED: ['a${NONE}${toString}', 'a${NONE}${toString}'],
    FLAGS: ['${FLAGS} -b', '-a -b'],
  }
  const loaded = await projectWith(config, {
    '.env': 'DB_HOST=file\nDB_PORT=5432\nEMPTY=\nFLAGS=-a\nSINGLE=${PORT}\nPING=${PONG}\nPONG=${PING}',
    '.env.local': Object.entries(lines)
      .map(([name, [written]]) => `${name}=${written}\r\n`)
      .join(''),
  })
  expect(variablesFor('api', loaded, { DB_HOST: 'shell' })).toMatchObject({
    ...Object.fromEntries(Object.entries(lines).map(([name, [, value]]) => [name, value])),
    COPY: 'db://shell:4000?pool=2',
  })
})

test("PORT and the token's users are unset where they have no value, and empty if an app could load them again", async () => {
  const config = {
    env: { KEY: '${HARNESS_TOKEN}' },
    services: { api: { run: 'x', ready: { event: 'up' } }, worker: { run: 'x', port: false, cwd: 'jobs' } },
  }
  const inherited = { PORT: '3000', KEY: 'real' }
  const plain = variablesFor('worker', await projectWith(config, { '.env.example': 'PORT=3000' }), inherited)
  expect([plain.PORT, plain.KEY]).toEqual([undefined, undefined])
  const filed = await projectWith(config, { 'jobs/.env.local': 'PORT=3000\nKEY=real' })
  expect(variablesFor('worker', filed, inherited)).toMatchObject({ PORT: '', KEY: '' })
})

test('without a stack, what it would set leads nowhere if a file has it, and is unset otherwise', async () => {
  const env = {
    DB_HOST: '${PGHOST}',
    DB_PORT: '${PGPORT}',
    CACHE: 'redis://127.0.0.1:${API_PORT}',
    ORIGIN: '${API_BROWSER_URL}',
    PAY: '${ONLY_IN_SOME_SHELLS}',
    PLAIN: '${HOME}/x',
    PATH: '${HARNESS_DATA_DIR}/bin:${PATH}',
  }
  const loaded = await projectWith(
    { envFile: '.env', env, database: { engine: 'postgres' }, services: { api: 'x' } },
    {
      '.env': 'DB_HOST=localhost\nDB_PORT=5432\nPAY=live\nHOOK=${API_URL}/hook\nAPI_URL=x',
      '.env.test': 'CACHE=redis://localhost',
    },
  )
  const inherited = { HOME: '/home', PATH: '/bin', ORIGIN: 'shell', DATABASE_URL: 'shell', API_PORT: '3000' }
  const {
    HARNESS_VARIABLES: _,
    HARNESS_PATH: __,
    ...variables
  } = environmentWithoutStack(loaded, inherited, { key: 'test', env: { OWN: '${API_PORT}' } })
  expect(variables).toEqual({
    DB_HOST: 'no-stack.invalid',
    DB_PORT: '1',
    CACHE: 'redis://127.0.0.1:1',
    API_URL: 'http://127.0.0.1:1',
    HOOK: 'http://127.0.0.1:1/hook',
    OWN: '1',
    PAY: '',
    HOME: '/home',
    PLAIN: '/home/x',
    PATH: expect.stringMatching(/^\/dev\/null\/.*:\/bin$/),
  })
})

test.each([
  ['A=b#c', 'cut at its #'],
  ['A=#fff', 'cut at its #'],
  ['export A="pa$sword"', 'has a $'],
  ['A=$(date)', 'has a $'],
  ['A="open', 'has a quote'],
  ["A='one'two", 'has a quote'],
  ['A=`date`', 'backticks'],
  ['A="say \\"hi\\""', 'backslash'],
  ['A=${NONE}', "isn't defined"],
])('%s is unclear', (line, problem) => {
  expect(unclearLinesIn(`OK=1\r\n\r\n${line}\r\nLAST=1`, () => false)).toMatchObject([
    { name: 'A', line: 3, problem: expect.stringContaining(problem) },
  ])
})

test('plain lines are clear, and no part of an unquoted key is taken for a name', () => {
  const plain = `\uFEFF# a=b#c\nA=b # c$d\nB="b#c" # d\nC='$x \${y}'\nD=\nE= # none\n  F = two words \nG="one\nH=#\n"\nI=\${A}\${Z:-}\nJ=5$\nK="a\\nb"\nL={"a":1}`
  expect(unclearLinesIn(plain, (name) => name === 'A')).toEqual([])
  const found = unclearLinesIn('KEY=-----BEGIN\nc2VjcmV0\nc2VjcmV0=#\n', () => true)
  expect(found).toMatchObject([{ line: 2 }])
  expect(JSON.stringify(found)).not.toContain('c2Vj')
})

test("an env file's addresses reach neither setup, a test without a stack nor a worker, and its surprises are said once", async () => {
  const shop = sandbox().repository({
    ...project({
      envFile: '.env',
      env: { QUEUE: 'amqp://127.0.0.1:${MAIL_PORT}' },
      setup: 'env > setup.env',
      services: { mail: 'node server.js', worker: { run: 'env > worker.env; sleep 600', port: false } },
      test: 'env > test.env',
    }),
    'server.js': SERVER,
    '.env': 'PORT=3000\nMAIL_PORT=1025\nQUEUE=amqp://localhost:5672\nPASSWORD=hunter#2\nLINK=${MAIL_URL}/inbox\n',
  })
  const seenBy = (name) => parse(readFileSync(`${shop.path}/${name}.env`))
  const first = await shop.harness('test', { env: { MAIL_URL: 'http://localhost:8025' } })
  expect(first.stderr).toMatch(/PASSWORD in \.env:4 is cut at its #[^]*MAIL_PORT \(service mail\)/)
  for (const name of ['setup', 'test']) {
    expect(seenBy(name)).toMatchObject({ MAIL_PORT: '1', QUEUE: 'amqp://127.0.0.1:1' })
    expect(seenBy(name).MAIL_URL).toBeUndefined()
  }
  const up = await shop.harness('up', '--json')
  expect(up.stderr).not.toMatch(/PASSWORD|MAIL_PORT/)
  const { url } = JSON.parse(up.stdout).services.mail
  expect((await ask(url)).env.LINK).toBe(`${url}/inbox`)
  expect(seenBy('worker').PORT).toBe('')
  const doctor = await shop.harness('doctor')
  expect(doctor.stdout).toContain('! PASSWORD in .env:4')
  expect(first.stderr + doctor.stdout).not.toContain('hunter')
})
