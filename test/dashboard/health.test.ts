import { setTimeout } from 'node:timers/promises'
import { expect, test, vi } from 'vitest'
import { checkedLately } from '../../lib/dashboard/health.ts'
import { checkedNow } from '../../lib/stack/health.ts'

vi.mock('../../lib/stack/health.ts', () => ({ checkedNow: vi.fn() }))

const stackIn = (dir, state) => ({ dir, live: { services: { api: { state, check: { readyAt: 1 } } } } })
const stateIn = async (dir) => (await checkedLately(stackIn(dir, 'ready'))).live.services.api.state

test('the first reading waits as long as it takes to see a crash, and the next makes no new check', async () => {
  checkedNow.mockReset().mockImplementation(({ dir }) => setTimeout(350, stackIn(dir, 'unhealthy')))
  expect([await stateIn('crashed'), await stateIn('crashed')]).toEqual(['unhealthy', 'unhealthy'])
  expect(checkedNow).toHaveBeenCalledOnce()
})

test('a slower check holds up no reading, and shows in a later one', async () => {
  let finish
  checkedNow.mockReset().mockReturnValue(new Promise((resolve) => (finish = resolve)))
  expect(await stateIn('frozen')).toBe('ready')
  finish(stackIn('frozen', 'unhealthy'))
  await vi.waitFor(async () => expect(await stateIn('frozen')).toBe('unhealthy'))
})
