import { delimiter, dirname } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { candidatesFor } from '../../lib/cli/completion/candidates.ts'
import { createProgram } from '../../lib/cli/program.ts'
import { needs } from '../support/needs.ts'
import { eventually } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'

const CONFIG = {
  services: { api: 'true', worker: 'true' },
  seeds: { populated: null, empty: null },
  modes: { docker: { services: { nginx: { run: 'true' } } } },
  suites: { e2e: 'true' },
}

const words = async (...typed) => (await candidatesFor(createProgram(), typed)).map(({ word }) => word)

test('every command and every flag in the help is offered', async () => {
  const { commands } = createProgram()
  expect(await words('')).toEqual(expect.arrayContaining(['up', 'down', 'completion']))
  for (const command of commands.filter((one) => createProgram().helpInformation().includes(`  ${one.name()} `))) {
    const flags = command.options.filter(({ hidden }) => !hidden).map(({ long }) => long)
    expect(await words(command.name())).toContain(command.name())
    expect(await words(command.name(), '--')).toEqual([...flags, '--help'])
  }
})

test('flags are offered once, and not after --', async () => {
  expect(await words('down', '--purge', '--')).toEqual(['--json', '--force', '--help'])
  expect(await words('exec', '--', 'ls', '--')).toEqual([])
  expect(await words('logs', '-n', '')).toEqual([])
})

test('an unknown shell is bad usage', async () => {
  const box = sandbox()
  const { exitCode, stderr } = await box.at(box.dir).harness('completion', 'tcsh')
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('bash, zsh, fish')])
})

/** What is typed before Tab, and the line after it. */
const LINES = [
  ['harness swe', 'harness sweep'],
  ['harness down --pu', 'harness down --purge'],
  ['harness up api ', 'harness up api worker'],
  ['harness up --seed=po', 'harness up --seed=populated'],
  ['harness up --mode docker ng', 'harness up --mode docker nginx'],
  ['harness reset e', 'harness reset empty'],
  ['harness exec -- cat notes', 'harness exec -- cat notes.txt'],
]

describe.each([
  ['bash', 'bash --norc', 'eval "$(harness completion bash)"'],
  ['zsh', 'zsh -f', 'autoload -U compinit; compinit -uD; eval "$(harness completion zsh)"'],
  ['fish', 'fish --no-config', 'harness completion fish | source'],
])('%s', (shell, start, load) => {
  needs(`${shell} and tmux`, `command -v ${shell} && command -v tmux`)

  test('Tab completes commands, flags, names from the config, and files', async () => {
    const box = sandbox()
    const repo = box.repository({ 'harness.config.yaml': CONFIG, 'notes.txt': '' })
    const env = { HOME: box.dir, PATH: dirname(box.bin) + delimiter + process.env.PATH }
    const tmux = (...args) => repo.run('tmux', ['-S', `${box.dir}/tmux`, '-f', '/dev/null', ...args], { env })
    onTestFinished(() => tmux('kill-server'))
    await tmux('new-session', '-d', '-x', '200', '-y', '50', `sh -c 'exec ${start}'`)
    const shows = (text) =>
      eventually(async () => expect((await tmux('capture-pane', '-p')).stdout).toContain(text), 20)
    await tmux('send-keys', `${load}; printf 'load%s\\n' ed`, 'Enter')
    await shows('loaded')
    for (const [typed, completed] of LINES) {
      await tmux('send-keys', 'C-u', typed, 'Tab', '#')
      await shows(`${completed} #`)
    }
  })
})
