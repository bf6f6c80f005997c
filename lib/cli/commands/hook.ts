import { text } from 'node:stream/consumers'
import { parseJson } from '../../config/json.ts'
import { factsOf, HarnessError } from '../../errors/error.ts'
import { offenceIn } from '../../init/agents/guard.ts'
import { answer, narrate } from '../print.ts'

/** The payload of Claude Code and Codex. Only its `cwd` follows the agent into a worktree. */
interface Payload {
  cwd?: string
  tool_input?: { command?: unknown }
}

const DENIED = 2
const REFUSALS = {
  approve:
    'Only a person approves tests. If an approved test is wrong, say which and why, and leave harness approve to them.',
  'outside-sandbox':
    'Only a person lets commands leave the sandbox for good. Ask them to approve the one that you need.',
}

export async function run(event: string): Promise<void> {
  try {
    const payload = process.stdin.isTTY ? {} : payloadOf(await text(process.stdin))
    await (event === 'session-start' ? brief(payload) : guard(payload))
  } catch (error) {
    // A fault in the config exits 2 elsewhere, which here would deny the very command that could fix it.
    throw new HarnessError({ ...factsOf(error), code: 'hook' })
  }
}

function payloadOf(input: string): Payload {
  const hint = "The agent's tool runs this command. To set that up, run harness init --agent claude"
  return parseJson<Payload>(input.trim() || '{}', "The hook's input", hint)
}

async function brief({ cwd }: Payload): Promise<void> {
  answer(...(await (await import('../../init/agents/hooks.ts')).briefing(cwd)))
}

/** Runs before every shell command, so it reads no config unless the command is in question. */
async function guard({ cwd, tool_input: { command } = {} }: Payload): Promise<void> {
  const offence = typeof command === 'string' ? offenceIn(command) : undefined
  if (!offence) return
  const refusal =
    offence === 'raw-test' ? await (await import('../../init/agents/hooks.ts')).rawTestRefusal(cwd) : REFUSALS[offence]
  if (!refusal) return
  narrate(refusal)
  process.exitCode = DENIED
}
