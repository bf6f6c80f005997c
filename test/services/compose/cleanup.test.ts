import { cpSync, existsSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { docker, inEngine, needsDocker, NOTHING } from '../../support/docker.ts'
import { eventually, killKeepers, survivors } from '../../support/processes.ts'
import { sandbox } from '../../support/sandbox.ts'
import { composeProject } from './app.ts'

describe('with an engine', () => {
  needsDocker()

  test("a test run's stacks share one build, and SIGKILL of the run leaves nothing", async () => {
    const box = sandbox()
    box.linkPackages()
    const main = box.repository({
      ...composeProject({ config: { test: 'node worker.mjs 1 & node worker.mjs 2; wait' } }),
      'worker.mjs': `import { startStack } from 'worktree-harness'
        import { writeFileSync } from 'node:fs'
        await startStack()
        writeFileSync('started-' + process.argv[2], '')
        setInterval(() => {}, 1000)`,
    })
    const run = main.harness('test')
    await eventually(() => expect([1, 2].every((n) => existsSync(join(main.path, `started-${n}`)))).toBe(true), 40)
    const { containers, volumes, images } = inEngine(box)
    expect([containers.length, volumes.length, images.length]).toEqual([2, 2, 1])
    run.kill('SIGKILL')
    await eventually(() => expect(inEngine(box)).toEqual(NOTHING), 10)
  })

  test('a supervisor whose HARNESS_HOME is deleted removes its containers', async () => {
    const box = sandbox()
    await box.repository(composeProject()).json('up')
    rmSync(box.home, { recursive: true })
    await eventually(() => expect(survivors(box)).toEqual([]))
    expect(inEngine(box)).toMatchObject({ containers: [], networks: [] })
    await box.at(join(box.dir, 'shop')).json('sweep', '--all', '--purge')
    expect(inEngine(box)).toEqual(NOTHING)
  })

  test("without any record, sweep goes by the labels, and spares a living worktree's volumes", async () => {
    const box = sandbox()
    const main = box.repository(composeProject())
    const fix = main.worktree('fix')
    await killKeepers((await fix.json('up')).supervisorPid)
    rmSync(box.home, { recursive: true })

    await main.json('sweep', '--dry-run')
    expect(inEngine(box).containers).toHaveLength(1)
    await main.json('sweep')
    expect(inEngine(box)).toMatchObject({ containers: [], networks: [], volumes: [expect.any(String)] })
    main.git('worktree', 'remove', '--force', fix.path)
    await main.json('sweep')
    expect(inEngine(box)).toEqual(NOTHING)
  })

  test('after docker context use, a cleanup still asks the engine that the stack is in', async () => {
    const box = sandbox()
    const main = box.repository(composeProject())
    const host = docker('context', 'inspect', '--format', '{{.Endpoints.docker.Host}}')
    const DOCKER_CONFIG = join(box.dir, 'docker')
    cpSync(process.env.DOCKER_CONFIG ?? join(homedir(), '.docker'), DOCKER_CONFIG, { recursive: true })
    const options = { env: { DOCKER_HOST: undefined, DOCKER_CONFIG }, reject: true }
    const context = (...words) => main.run('docker', ['context', ...words], options)
    await context('create', 'first', '--docker', `host=${host}`)
    await context('create', 'second', '--docker', `host=unix://${box.dir}/nothing.sock`)
    await context('use', 'first')
    await main.harness('up', options)
    await context('use', 'second')

    expect(JSON.parse((await main.harness('down', '--purge', '--json', options)).stdout).pending).toEqual([])
    expect(inEngine(box)).toEqual(NOTHING)
  })

  test('an unreachable engine leaves the record for a later sweep', async () => {
    const box = sandbox()
    const main = box.repository(composeProject())
    const socket = join(box.dir, 'engine.sock')
    symlinkSync(docker('context', 'inspect', '--format', '{{.Endpoints.docker.Host}}').replace('unix://', ''), socket)
    const env = { DOCKER_HOST: `unix://${socket}` }
    await main.harness('up', { env, reject: true })

    renameSync(socket, `${socket}.away`)
    const down = await main.harness('down', '--purge', { env })
    expect(down.stderr).toMatch(/later sweep.*can't be reached/)
    expect(inEngine(box).volumes).toHaveLength(1)
    expect((await main.harness('up', '--json', { env })).stdout).toContain('no-engine')

    renameSync(`${socket}.away`, socket)
    await main.json('sweep')
    expect(inEngine(box)).toMatchObject({ containers: [], networks: [] })
  })
})
