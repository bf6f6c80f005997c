/** An answer is reused for at least this many milliseconds. */
const FRESH = 1000
/** An answer is also reused for this multiple of the time that it took, which caps the CPU spent on answers. */
const REST = 10

/** Shares one answer among all the callers that come while it is fresh, or is being made. */
export function cachedBriefly<T>(make: () => Promise<T>): () => Promise<T> {
  let answer: Promise<T> | undefined
  let staleAt = 0
  return () => {
    const start = performance.now()
    if (answer && start < staleAt) return answer
    staleAt = Infinity
    answer = make().finally(() => {
      staleAt = start + Math.max(FRESH, REST * (performance.now() - start))
    })
    return answer
  }
}
