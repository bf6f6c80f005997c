import { join } from 'node:path'
import { HarnessError } from '../../errors/error.ts'
import { programPath } from '../../installation.ts'
import type { Launch } from '../../ownership/scope.ts'
import { quote } from '../../process/shell.ts'
import { databaseName } from '../database-name.ts'
import type { Snapshot } from '../snapshots/snapshot.ts'
import type { Address, CopyRequest, Keeper } from '../store.ts'
import { newPassword } from '../throwaway.ts'
import { findPrograms, seriesOf, type Programs, type Release } from './programs.ts'
import { READY_LINE, serverLaunch, serverUrl, START_HINTS, type Server } from './server.ts'
import { copyServer, SERVER_FOLDER, withBlankServer } from './snapshot.ts'

interface Details {
  /** What wrote the data. */
  release: Release
  database: string
  password: string
}

/** A stack's own server, which the supervisor runs like a service. */
export const keeper: Keeper<Address, Details> = {
  async create(request, snapshot) {
    const copy = (from: Snapshot<object>): Server => copyServer(request, from, request.runtimeDir)
    const { product, version } = (snapshot ? copy(snapshot) : await withBlankServer(request, copy)).programs
    const details = { release: { product, version }, database: databaseName(request), password: newPassword() }
    return { details, stage: snapshot ? 'seeded' : 'empty' }
  },

  finish: async (request, address) => (await import('./databases.ts')).createDatabase(request, address),

  async exists({ database: { key, version } }, { release }) {
    if (version === undefined || version === parseInt(release.version)) return true
    throw new HarnessError({
      code: 'config',
      message: `This worktree's data was written by ${seriesOf(release)}, but ${key}.version is ${version}`,
      hint: 'Change that back, or to replace the data, run harness reset',
    })
  },

  async locate(request, { release, database, password }, { port }) {
    const dir = join(request.runtimeDir, SERVER_FOLDER)
    const server = { programs: programsOfData(request, release), database: request.database, dir }
    const launch = serverLaunch(server, port, password)
    const ready =
      release.product === 'MySQL'
        ? withFirstSignIn(launch, serverUrl(port, password))
        : { launch, readyLine: READY_LINE }
    return { address: { url: serverUrl(port, password, database) }, server: { ...ready, hints: START_HINTS } }
  },

  withNewPassword: (details) => ({ ...details, password: newPassword() }),
}

/** mysql-sign-in.main.ts says why. */
function withFirstSignIn(launch: Launch, url: string): { launch: Launch; readyLine: string } {
  const readyLine = 'harness has signed in'
  const signIn = [process.execPath, programPath('mysql-sign-in'), readyLine].map(quote).join(' ')
  const args = ['-c', `(${signIn} &); exec "$@"`, 'sh', launch.file, ...launch.args]
  return { launch: { ...launch, file: '/bin/sh', args, env: { ...launch.env, DATABASE_URL: url } }, readyLine }
}

function programsOfData({ project, database }: CopyRequest, release: Release): Programs {
  const series = seriesOf(release)
  const programs = findPrograms(project.worktree.root, database, (one) => seriesOf(one) === series)
  if (programs) return programs
  throw new HarnessError({
    code: 'no-mysql',
    message: `This worktree's data was written by ${series}, which is ${database.bin ? `not in ${database.bin}` : 'no longer installed'}`,
    hint: `harness reset would replace the data. To keep it, name the folder of ${series} in ${database.key}.bin`,
  })
}
