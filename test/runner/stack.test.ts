import { readFileSync } from 'node:fs'
import { describe } from 'vitest'
import { needs } from '../support/needs.ts'
import { project } from '../support/services.ts'
import { LOGS } from './samples.ts'
import { inRepository } from './support.ts'

const FILES = {
  'server.js': `console.error(new Error('before the tests'))
    require('http').createServer((request, response) => {
      console.log('GET', request.url)
      console.error(new Error('no such column'))
      setTimeout(() => response.writeHead(500).end(), 50)
    }).listen(process.env.PORT, '127.0.0.1')`,
  'a.js': `for (const path of ['/cart', '/items']) it(path, async () => require('assert').equal((await fetch(process.env.API_URL + path)).status, 200))`,
}

for (const stack of ['fresh', 'worktree']) {
  inRepository(
    `a red run on a ${stack} stack shows what its server threw meanwhile, once, and keeps its log`,
    { ...project({ test: { run: 'mocha a.js', stack } }), ...FILES },
    async ({ expect, shop }) => {
      if (stack === 'worktree') await shop.json('up')
      const { stdout } = await shop.harness('test')
      expect(stdout).toMatch(/500[^]*\napi logged meanwhile:\n {2}│ Error: no such column\n {2}│ +at .*server\.js:4/)
      expect(stdout.match(/no such column|before the tests|node:_http/g)).toHaveLength(1)
      expect(readFileSync(/^Services' log: (.+)/m.exec(stdout)[1], 'utf8')).toContain('api | GET /items')
    },
  )
}

inRepository(
  "a red run that called a service which its suite doesn't start says to list it",
  {
    ...project({
      services: { api: 'node server.js', web: 'node server.js' },
      test: { run: 'mocha a.js', stack: ['web'] },
    }),
    ...FILES,
  },
  async ({ expect, shop }) => expect((await shop.json('test')).hint).toContain('set test.stack to [web, api]'),
)

describe("a runner's cache", () => {
  needs('go', 'go version')

  inRepository(
    "is not used by Go, which can't see that the data has changed",
    {
      'harness.config.yaml': { database: { engine: 'sqlite', migrate: '*.sql' }, test: 'go test -vet=off ./...' },
      '1.sql': 'create table users (email text);',
      'go.mod': 'module shop\ngo 1.19\n',
      'a_test.go': `package shop
import ("os"; "strings"; "testing")
var data []byte
func init() { data, _ = os.ReadFile(os.Getenv("DATABASE_PATH")) }
func TestEmail(t *testing.T) { if strings.Contains(string(data), "address") { t.Fatal("no email") } }`,
    },
    async ({ expect, shop }) => {
      expect(await shop.json('test')).toMatchObject({ verdict: 'passed' })
      shop.write({ '2.sql': 'alter table users rename email to address;' })
      expect(await shop.json('test')).toMatchObject({ verdict: 'failed', failed: 1 })
    },
  )

  inRepository(
    'is switched off for a suite with a stack, and only for one',
    {
      ...project({ test: './gradlew test', suites: { api: { run: './gradlew test', stack: 'fresh' } } }),
      gradlew: '#!/bin/sh\necho "$TURBO_FORCE $NX_SKIP_NX_CACHE $GOFLAGS $*" >seen',
    },
    async ({ expect, shop, read }) => {
      const env = { GOFLAGS: '-race', TURBO_FORCE: undefined, NX_SKIP_NX_CACHE: undefined }
      await shop.harness('test', { env })
      expect(read('seen')).toBe('  -race test\n')
      await shop.harness('test', '--suite', 'api', { env })
      expect(read('seen')).toMatch(/^true true -race -count=1 test --init-script \S+\.gradle\n$/)
    },
  )

  inRepository(
    'makes the run red if it was used all the same',
    project({ test: { run: `cat ${LOGS}/gradle/pass-cached.log`, stack: 'fresh' } }),
    async ({ expect, shop }) => {
      expect(await shop.json('test')).toMatchObject({ exitCode: 1, hint: expect.stringContaining('--rerun-tasks') })
    },
  )
})
