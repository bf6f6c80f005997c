interface Spare<T> {
  /** Nothing if making it failed: whoever wants it makes their own, and gets that error. */
  made: Promise<T | undefined>
  cancel: AbortController
}

/** Stacks or databases that are made ahead, at most one for each key. */
export class Spares<T> {
  /** Oldest first. */
  readonly #spares = new Map<string, Spare<T>>()

  /** Waits for the key's spare, if there is one. It is then the caller's. */
  async take(key: string): Promise<T | undefined> {
    const spare = this.#spares.get(key)
    this.#spares.delete(key)
    return spare?.made
  }

  /** Starts making a spare, unless the key has one. Resolves when that has ended, in any way. */
  async prepare(key: string, make: (signal: AbortSignal) => Promise<T>): Promise<void> {
    if (this.#spares.has(key)) return
    const cancel = new AbortController()
    const made = make(cancel.signal).catch(() => undefined)
    this.#spares.set(key, { made, cancel })
    await made
  }

  /** Gives up all but the newest `count`, and returns them for the caller to end. */
  trim(count: number): Promise<T | undefined>[] {
    return [...this.#spares].slice(0, Math.max(0, this.#spares.size - count)).map(([key, { made, cancel }]) => {
      this.#spares.delete(key)
      cancel.abort()
      return made
    })
  }
}
