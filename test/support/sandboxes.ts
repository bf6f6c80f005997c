import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { quote } from '../../lib/process/shell.ts'
import { needs } from './needs.ts'
import { playground } from './playground.ts'

const NOBODY = 65_534

/** Root runs the tests as itself and as an ordinary user. */
export const USERS = process.getuid() === 0 ? ['root', 'an ordinary user'] : ['this user']

export function needsSandboxes() {
  needs("Codex's and Anthropic's sandboxes (see .ci/run)", 'command -v codex && command -v srt && command -v bwrap')
}

export function needsBubblewrap() {
  needs('bubblewrap', 'bwrap --ro-bind / / --unshare-pid true')
}

/** A pid namespace for one command, in which the playground can be written and the network is the machine's. */
export function bubblewrap(box) {
  const mounts = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', '--bind', box.dir, box.dir]
  return [...mounts, '--setenv', 'TMPDIR', box.dir, '--unshare-pid', '--unshare-ipc', '--die-with-parent']
}

/**
 * A repository for one user, with ways to run harness outside and inside the agents' real sandboxes. It is not under
 * /tmp, which Codex lets commands write.
 */
export function sandboxedProject(packageDir, user, files) {
  const box = playground(packageDir, '/var/tmp')
  const main = box.repository(files)
  const [codexHome, temporary] = ['codex', 'tmp'].map((name) => join(box.dir, name))
  for (const dir of [codexHome, temporary]) mkdirSync(dir)
  writeFileSync(join(codexHome, 'config.toml'), CODEX_CONFIG)
  const srt = (...writable) => {
    const file = join(box.dir, `srt-${writable.length}.json`)
    const filesystem = { denyRead: [], allowWrite: ['.', temporary, ...writable], denyWrite: [] }
    writeFileSync(file, JSON.stringify({ network: { allowedDomains: [], deniedDomains: [] }, filesystem }))
    return (words) => ['srt', '--settings', file, '-c', `TMPDIR=${temporary} ${words.map(quote).join(' ')}`]
  }
  const codex = (profile) => (words) => ['codex', 'sandbox', '-P', profile, '--', ...words]
  const wrappers = {
    outside: (words) => words,
    codex: codex(':workspace'),
    'codex with a network': codex('networked'),
    srt: srt(),
    'srt with a writable home': srt(box.home),
  }
  mkdirSync(box.home, 0o700)
  const account = user === 'an ordinary user' ? { uid: NOBODY, gid: NOBODY } : {}
  if (account.uid) execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, box.dir])

  const run = (where, words, options = {}) => {
    const [file, ...args] = wrappers[where](words)
    const env = { HOME: box.dir, CODEX_HOME: codexHome, TMPDIR: temporary }
    return main.run(file, args, { ...account, env, stdin: 'ignore', all: true, ...options })
  }
  const harness = (where, ...args) => run(where, [process.execPath, box.bin, ...args])
  const json = async (where, ...args) => JSON.parse((await harness(where, ...args, '--json')).stdout)
  onTestFinished(async () => {
    await harness('outside', 'sweep', '--all', '--global', '--purge')
    await box.close()
  })
  return { box, main, run, harness, json, temporary }
}

const CODEX_CONFIG = `default_permissions = ":workspace"

[analytics]
enabled = false

[permissions.networked]
extends = ":workspace"

[permissions.networked.network]
enabled = true
`
