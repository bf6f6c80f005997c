import { homePath } from '../../home/paths.ts'
import type { Owner } from '../../ownership/owner.ts'
import type { Variables } from '../../process/shell.ts'

/** Everything that harness makes in an engine is labelled, and only what is labelled is ever removed. */
export const LABEL = {
  home: 'io.harness.home',
  /** The owner record, as JSON, by which a sweep judges what has lost its runtime directory. */
  owner: 'io.harness.owner',
  /** On what ends with one start: containers, networks, and a temporary stack's volumes. */
  nonce: 'io.harness.nonce',
  /** On what lasts as long as one mode's data. */
  data: 'io.harness.data',
  /** On the same: the worktree, as JSON. */
  worktree: 'io.harness.worktree',
  /** On images that last as long as an owner. Containers inherit it, so they go before their image does. */
  builder: 'io.harness.builder',
} as const

export function publicLabels({ host, pid, kept }: Pick<Owner, 'host' | 'pid' | 'kept'>): Variables {
  return {
    'io.harness.owner-host': host,
    'io.harness.owner-pid': String(pid),
    'io.harness.keep': String(kept),
    [LABEL.home]: homePath(),
  }
}

export function ownerLabels(owner: Owner, key: 'nonce' | 'builder'): Variables {
  const record = JSON.stringify({ ...owner, leave: [], engine: undefined })
  return { ...publicLabels(owner), [LABEL[key]]: owner.nonce, [LABEL.owner]: record }
}
