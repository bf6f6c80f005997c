import { join } from 'node:path'
import { HarnessError } from '../../errors/error.ts'
import type { Progress } from '../../errors/progress.ts'
import { readRecord, writeRecord } from '../../home/records.ts'
import { runToEnd } from '../../ownership/command.ts'
import type { Scope } from '../../ownership/scope.ts'
import type { Variables } from '../../process/shell.ts'
import { withLock } from '../../ownership/lock.ts'
import { digest, slug } from '../../worktree/identity.ts'
import { docker, dockerError } from './docker.ts'
import { mapValues } from './isolate.ts'
import { writeModel, type Model } from './model.ts'

/** Whose the built images are: a worktree's stack, a temporary stack, or a test run that shares them among its stacks. */
export interface ImageHolder {
  dir: string
  /** Starts each tag, so that no two holders ever run each other's code. */
  prefix: string
  labels: Variables
  /** Whether an image that it has built is used again. */
  reuses: boolean
}

export interface Build {
  holder: ImageHolder
  env: Variables
  progress: Progress
  /** Provides an owner for the build's processes. */
  withScope: (work: (scope: Scope) => Promise<void>) => Promise<void>
}

/** Builds what the model builds, under tags of the holder's own. Returns the model with those images in place. */
export async function withBuiltImages(model: Model, build: Build): Promise<Model> {
  const { holder, progress } = build
  const built = Object.entries(model.services).flatMap(([name, { build: recipe, platform }]) => {
    if (!recipe) return []
    const tag = `${holder.prefix}-${slug(name)}:${digest(JSON.stringify([name, recipe, platform]), 12)}`
    const ours = { ...recipe, labels: { ...recipe.labels, ...holder.labels }, tags: undefined, cache_to: undefined }
    return { name, service: { image: tag, platform, build: ours } }
  })
  if (built.length === 0) return model

  const tags = built.map(({ service }) => service.image)
  const record = join(holder.dir, `images-${digest(tags.join(), 12)}.json`)
  const waiting = (): void => progress.waiting(`images to build (${built.map(({ name }) => name).join(', ')})`)
  const ids = await withLock(join(holder.dir, 'building.json'), waiting, async () => {
    const earlier = holder.reuses ? readRecord<{ ids: string[] }>(record, ['ids']) : undefined
    if (earlier) return earlier.ids
    waiting()
    const services = Object.fromEntries(built.map(({ name, service }) => [name, service]))
    await build.withScope((scope) => runBuild(scope, { ...model, name: holder.prefix, services }, build.env))
    const ids = (await docker(['image', 'inspect', '--format', '{{.Id}}', ...tags], build)).trim().split('\n')
    if (holder.reuses) writeRecord(record, { ids })
    return ids
  })

  const services = mapValues(model.services, (container, name) => {
    const index = built.findIndex((entry) => entry.name === name)
    if (index < 0) return container
    // With the id in it, the container's definition changes when its code does.
    const labels = { ...container.labels, 'io.harness.image': ids[index] ?? '' }
    return { ...container, labels, image: tags[index], build: undefined, pull_policy: 'never' }
  })
  return { ...model, services }
}

async function runBuild(scope: Scope, model: Model, variables: Variables): Promise<void> {
  const file = join(scope.dir, 'build.json')
  writeModel(file, model)
  // An attestation holds the time, which would make every build a new image.
  const env = { ...variables, BUILDX_NO_DEFAULT_ATTESTATIONS: '1' }
  const args = ['compose', '--project-name', model.name ?? '', '--file', file, 'build']
  const { failure, tail } = await runToEnd(scope, { file: 'docker', args, cwd: scope.dir, env })
  if (!failure) return
  const error = dockerError(tail)
  if (error.code !== 'docker') throw error
  throw new HarnessError({
    code: 'build-failed',
    message: `The image build ${failure}`,
    detail: tail,
    hint: 'Correct it, then try again',
  })
}
