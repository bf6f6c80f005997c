import { expect, test } from 'vitest'
import { stateOf } from '../../lib/stack/view.ts'

const owner = { nonce: 'a' }
const live = (phase, states, more = {}) => ({
  phase,
  services: Object.fromEntries(states.map((state, index) => [index, typeof state === 'string' ? { state } : state])),
  ...more,
})

test.each([
  ['stopped', 'with no owner, whatever its records say', { live: live('settled', ['ready']) }],
  ['starting', 'until its supervisor has written anything', { owner }],
  ['starting', 'between the requests of its first start', { owner, live: live('starting', []) }],
  ['starting', 'while a later request adds a service', { owner, live: live('changing', ['ready', 'waiting']) }],
  ['ready', 'with its services ready and its jobs done', { owner, live: live('settled', ['ready', 'done']) }],
  ['ready', 'during a request that changes nothing', { owner, live: live('changing', ['ready']) }],
  ['ready', 'with no service but a file', { owner, live: live('settled', []) }],
  [
    'ready',
    'with more in its data than the branch builds',
    { owner, live: live('settled', ['ready'], { differences: { missing: [], extra: ['table a'] } }) },
  ],
  [
    'degraded',
    'with less in its data than the branch needs',
    { owner, live: live('settled', ['ready'], { differences: { missing: ['table a'], extra: [] } }) },
  ],
  ['degraded', 'with a dead service', { owner, live: live('settled', ['ready', 'failed']) }],
  [
    'degraded',
    'with a dead service, while another restarts',
    { owner, live: live('changing', ['starting', 'failed']) },
  ],
  [
    'degraded',
    'while a crashed service starts again',
    { owner, live: live('changing', [{ state: 'starting', restarts: 1 }]) },
  ],
  ['degraded', 'with a service that nothing will start', { owner, live: live('settled', ['ready', 'waiting']) }],
  ['degraded', 'with a service that runs and does not work', { owner, live: live('settled', ['ready', 'unhealthy']) }],
  ['starting', 'while a service reloads', { owner, live: live('settled', ['ready', 'starting']) }],
  ['stopping', 'on its way down', { owner, live: live('stopping', ['ready']) }],
])('a stack is %s %s', (state, _, stack) => {
  expect(stateOf(stack)).toBe(state)
})
