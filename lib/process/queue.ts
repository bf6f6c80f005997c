/** Runs `work` once all that was queued before it has ended, in success or failure. */
export type Queue = <T>(work: () => Promise<T>) => Promise<T>

export function newQueue(): Queue {
  let last: Promise<unknown> = Promise.resolve()
  return (work) => {
    const result = Promise.allSettled([last]).then(work)
    last = result
    return result
  }
}
