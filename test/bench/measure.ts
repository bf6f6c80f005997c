import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]
}

/** The milliseconds that `action` takes. */
export async function time(action) {
  const start = performance.now()
  await action()
  return performance.now() - start
}

/**
 * Runs every contender once a round, so that a busy moment slows them all alike, and drops the first round.
 * A contender returns a figure or an object of figures; the answer holds their medians in the same shape.
 */
export async function interleave(rounds, contenders) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]))
  for (let round = 0; round <= rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) {
      const sample = await contender(round)
      if (round > 0) samples[name].push(sample)
    }
  }
  const summarise = (list) =>
    typeof list[0] === 'number'
      ? median(list)
      : Object.fromEntries(Object.keys(list[0]).map((key) => [key, median(list.map((sample) => sample[key]))]))
  return Object.fromEntries(Object.entries(samples).map(([name, list]) => [name, summarise(list)]))
}

/**
 * One line of the table. `beside` is `[name, figure]`, in the same unit. The goal is `atMost`, a ratio to that
 * figure, or `under`, a figure of its own; a row without either only states.
 */
export function row(what, figure, { unit = 'ms', beside, atMost, under } = {}) {
  const round = (value) => (Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)))
  const ratio = beside && figure / beside[1]
  const met = atMost ? ratio <= atMost : figure < under
  const goal = atMost ? `ratio ≤ ${round(atMost)}` : under && `< ${round(under)} ${unit}`
  return [
    what,
    `${round(figure)} ${unit}`,
    beside ? `${beside[0]}: ${round(beside[1])} ${unit}` : '',
    beside ? String(round(ratio)) : '',
    goal ? `${goal}: ${met ? 'met' : '**missed**'}` : '',
  ]
}

export function cpuSeconds(pid) {
  const threads = readdirSync(`/proc/${pid}/task`)
  return threads.reduce((sum, id) => sum + parseInt(readFileSync(`/proc/${pid}/task/${id}/schedstat`, 'utf8')), 0) / 1e9
}

/** Starts 2,000 idle processes, and returns the way to end them. */
export async function crowd() {
  const others = spawn('sh', ['-c', 'for n in $(seq 2000); do sleep 600 & done; echo; wait'], { detached: true })
  await once(others.stdout, 'data')
  return () => process.kill(-Number(others.pid))
}
