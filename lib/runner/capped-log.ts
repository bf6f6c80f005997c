import { appendFileSync } from 'node:fs'

/** Bytes kept from each end of a run's output. */
const START_SIZE = 16 * 1024 * 1024
const END_SIZE = 8 * 1024 * 1024

/** A log that keeps its start on disk as it comes, and its end in memory until it is closed. */
export class CappedLog {
  /** Of all the output, kept or not. */
  bytes = 0
  readonly #file: number
  /** A ring, in which the newest bytes replace the oldest. */
  #end: Buffer | undefined

  constructor(descriptor: number) {
    this.#file = descriptor
  }

  write(chunk: Buffer): void {
    const start = chunk.subarray(0, Math.max(0, START_SIZE - this.bytes))
    if (start.length > 0) appendFileSync(this.#file, start)
    for (let at = start.length; at < chunk.length;) {
      this.#end ??= Buffer.allocUnsafe(END_SIZE)
      at += chunk.copy(this.#end, (this.bytes + at - START_SIZE) % END_SIZE, at)
    }
    this.bytes += chunk.length
  }

  close(): void {
    if (!this.#end) return
    const cut = this.bytes - START_SIZE - END_SIZE
    const seam = (this.bytes - START_SIZE) % END_SIZE
    if (cut > 0) appendFileSync(this.#file, `\n… ${cut} bytes cut\n`)
    if (cut >= 0) appendFileSync(this.#file, this.#end.subarray(seam))
    appendFileSync(this.#file, this.#end.subarray(0, seam))
  }
}
