import { execFileSync } from 'node:child_process'
import { describe, expect, test } from 'vitest'
import { inEngine, needsDocker, NOTHING } from '../../support/docker.ts'
import { eventually, survivors } from '../../support/processes.ts'
import { sandbox } from '../../support/sandbox.ts'
import { ask } from '../../support/services.ts'
import { composeProject, IDLE } from './app.ts'

describe('with an engine', () => {
  needsDocker()

  test(
    'down keeps the volumes, up rebuilds only what changed, reset swaps them, and --purge removes them',
    { timeout: 120_000 },
    async () => {
      const box = sandbox()
      const main = box.repository(composeProject())
      const { url, pid } = (await main.json('up')).services.api
      expect((await main.json('up')).services.api.pid).toBe(pid)

      await main.write({ code: 'changed' }).json('up')
      expect(await ask(url)).toMatchObject({ code: 'changed', starts: 2 })

      await main.json('down')
      expect(inEngine(box)).toMatchObject({ containers: [], networks: [], volumes: [expect.any(String)] })
      expect(survivors(box)).toEqual([])
      await main.json('up')
      expect(await ask(url)).toMatchObject({ starts: 3 })
      const first = inEngine(box).volumes

      await main.json('reset')
      expect(await ask(url)).toMatchObject({ starts: 1 })
      await main.json('checkpoint', 'one-start')
      await main.json('reset', '--undo')
      expect(await ask(url)).toMatchObject({ starts: 4 })
      await main.json('reset', '--to', 'one-start')
      expect(await ask(url)).toMatchObject({ starts: 2 })
      execFileSync('docker', ['volume', 'rm', ...first])
      expect((await main.harness('reset', '--undo')).stderr).toContain(`has lost its Docker volume ${first[0]}`)
      await main.json('down', '--purge')
      expect(inEngine(box)).toEqual(NOTHING)
    },
  )

  test('a container without a port that exits 0 is a job, whenever it does', async () => {
    const job = (script) => ({ image: IDLE.image, command: ['sh', '-c', script], volumes: ['state:/state'] })
    const services = { bucket: job('echo -n x >> /state/starts'), early: job('true'), late: job('sleep 2') }
    const listed = { api: { compose: 'backend', containerPort: 8000 }, late: { compose: 'late' } }
    const backend = { depends_on: ['bucket', 'early'], healthcheck: { test: ['CMD', 'true'], interval: '1s' } }
    const main = sandbox().repository(composeProject({ services, backend, config: { services: listed } }))
    await main.json('up')
    await eventually(async () =>
      expect(await main.json('status')).toMatchObject({
        state: 'ready',
        services: { bucket: { state: 'done' }, late: { state: 'done' } },
      }),
    )
    // The job's one run, and the two of api.
    expect(await ask((await main.json('restart', 'api')).services.api.url)).toMatchObject({ starts: 3 })
  })

  test("an open published port isn't readiness, and a container's death shows", async () => {
    const main = sandbox().repository(composeProject({ api: { env: { DELAY: 2000 } } }))
    const { url } = (await main.json('up')).services.api
    expect(await ask(`${url}/die`)).toMatchObject({ starts: 1 })
    await eventually(async () =>
      expect(await main.json('status')).toMatchObject({
        state: 'degraded',
        services: { api: { state: 'failed', ending: 'exited with code 7' } },
      }),
    )
    await main.json('up')
    expect(await ask(url)).toMatchObject({ starts: 2 })
  })

  test('every kind of readiness works', async () => {
    const main = sandbox().repository(
      composeProject({
        backend: { depends_on: { job: { condition: 'service_completed_successfully' } } },
        services: {
          idle: IDLE,
          checked: IDLE,
          job: {
            ...IDLE,
            volumes: ['state:/state'],
            command: ['sh', '-c', 'printf x >> /state/starts; echo migrated'],
          },
        },
        config: {
          seeds: { populated: null },
          services: {
            job: { compose: 'job', ready: { exit: 0 } },
            api: { compose: 'backend', containerPort: 8000, ready: { event: 'e2e-token' } },
            idle: { compose: 'idle', needs: ['job'], ready: { log: '^idling' } },
            checked: { compose: 'checked', needs: ['job'], ready: { command: 'true' } },
          },
        },
      }),
    )
    expect((await main.json('up')).services).toMatchObject({ job: { state: 'done' }, api: { state: 'ready' } })
    // One start is the job's, which Compose must not run again for the backend.
    expect(await ask((await main.json('env')).API_URL)).toMatchObject({ starts: 2 })
    expect((await main.json('env')).HARNESS_TOKEN).toBe('container-token')
    const { stdout } = await main.harness('logs')
    expect(stdout).toMatch(/job +│ migrated/)
    expect(stdout).not.toContain('container-token')
  })

  test.each([
    ['a container that exits', { backend: { command: ['sh', '-c', 'echo no such table; exit 3'] } }, /no such table/],
    ['a build that fails', { backend: { build: { context: '.', dockerfile: 'Missing' } } }, /build.*Missing/s],
  ])('%s fails the start with its cause, and leaves nothing running', async (_, changes, cause) => {
    const box = sandbox()
    const { exitCode, stderr } = await box.repository(composeProject(changes)).harness('up')
    expect(stderr).toMatch(cause)
    expect(exitCode).toBe(1)
    expect(inEngine(box)).toMatchObject({ containers: [], networks: [] })
  })

  test('the helpers read a volume, recreate a container, list its mounts and run a command in it', async () => {
    const box = sandbox()
    box.linkPackages()
    const main = box.repository({
      ...composeProject(),
      'use.mjs': `import { startStack } from 'worktree-harness'
        const stack = await startStack()
        const { containers } = stack
        const first = await containers.exec('api', 'hostname')
        await containers.recreate('api')
        console.log(JSON.stringify({
          replaced: first !== (await containers.exec('api', ['hostname'])),
          starts: await containers.readFile('state', 'starts'),
          mounts: await containers.mounts('api'),
          typo: await containers.readFile('stat', 'starts').catch((error) => error.hint),
        }))
        await stack.stop()`,
    })
    expect(JSON.parse((await main.run('node', ['use.mjs'], { reject: true })).stdout)).toEqual({
      replaced: true,
      starts: 'xx',
      mounts: [{ type: 'volume', source: 'state', target: '/state', readOnly: false }],
      typo: 'Did you mean state?',
    })
    expect(inEngine(box)).toEqual(NOTHING)
  })
})
