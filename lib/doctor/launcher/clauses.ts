import type { Seed } from '../../config/project.ts'
import { factsOf } from '../../errors/error.ts'
import { checkEvent } from '../../services/ready/event.ts'
import { ok, problem, warning, type Finding } from '../finding.ts'
import { EXIT_TIMEOUT, type Trial } from './trial.ts'
import type { Watch } from '../../stores/store.ts'

export interface ClauseFinding extends Finding {
  clause: 'ready' | 'token' | 'stdin' | 'seed-once'
  /** The end of the backend's output. */
  detail?: string[]
}

export function failed(clause: ClauseFinding['clause'], error: unknown): ClauseFinding {
  const facts = factsOf(error)
  return { clause, ...problem(facts), detail: facts.detail }
}

export function readyClause({ accepted }: Trial): ClauseFinding {
  if (accepted) return { clause: 'ready', ...ok('Accepts connections when it reports ready') }
  const message = 'Reports ready before it accepts connections on its port'
  return { clause: 'ready', ...problem({ message, hint: 'Print the event only once it is listening on $PORT' }) }
}

export function tokenClause(service: string, { event }: Trial, seed: Seed | undefined): ClauseFinding {
  try {
    checkEvent(service, event, seed)
    return { clause: 'token', ...ok(`Reports its seed, ${event.token ? 'and a token' : 'which needs no token'}`) }
  } catch (error) {
    return failed('token', error)
  }
}

export function stdinClause({ exited }: Trial): ClauseFinding {
  if (exited) return { clause: 'stdin', ...ok('Exits when its stdin closes') }
  const message = `Is still running ${EXIT_TIMEOUT}s after its stdin closed`
  const hint = 'Start it with --exit-on-stdin-eof, and have it exit with its children when a read of stdin ends'
  return { clause: 'stdin', ...problem({ message, hint }) }
}

export async function seedOnceClause(watch: Watch, seed: Seed | undefined): Promise<ClauseFinding> {
  return { clause: 'seed-once', ...judgeSeeding(watch.parts, await watch.rewritten(), seed) }
}

function judgeSeeding(parts: string[], rewritten: string[], seed: Seed | undefined): Finding {
  const hint = 'Seed only when the database is absent'
  // A seed without a token, such as `empty`, may rightly have no data.
  if (parts.length === 0 && seed?.token) {
    const message = 'Left no data in its runtime directory or database, so its seeding could not be checked'
    return warning(message, 'Keep its data under --runtime-dir, or stacks will share it')
  }
  if (rewritten.length === 0) return ok('Keeps its data on a second start')
  const names = rewritten.join(', ')
  if (rewritten.length === parts.length) return problem({ message: `Seeds again on a second start (${names})`, hint })
  return warning(`Writes to ${names} again on a second start`, `${hint}. A new session for its token is fine`)
}
