import { closeSync, constants, openSync, readSync, rmSync } from 'node:fs'
import { MISSING, unless } from '../errors/expected.ts'
import { makeFifo } from '../process/fifo.ts'

// A lifeline is a FIFO that a process holds open and never writes to. The kernel closes it when that process ends,
// however it ends, and a reader can tell from any pid namespace, on a read-only mount and without running a tool.

export interface Lifeline {
  path: string
  /** Stops holding it. Safe to call twice. */
  letGo: () => void
  /** Also deletes it, for when the record that names it has gone. */
  remove: () => void
}

export function openLifeline(path: string): Lifeline {
  let descriptor: number | undefined = makeFifo(path)
  const letGo = (): void => {
    if (descriptor !== undefined) closeSync(descriptor)
    descriptor = undefined
  }
  const remove = (): void => {
    rmSync(path, { force: true })
    letGo()
  }
  return { path, letGo, remove }
}

/** Holds a lifeline that another process made. Returns the descriptor, unless it has been deleted. */
export function joinLifeline(path: string): number | undefined {
  return unless(MISSING, () => openSync(path, 'r+'))
}

/** Whether a process on this kernel holds the lifeline; `undefined` if it is missing or can't be read. */
export function isHeld(path: string | undefined): boolean | undefined {
  const watch = watchLifeline(path)
  try {
    return watch?.isHeld()
  } finally {
    watch?.close()
  }
}

/** Goes on telling whether a lifeline is held, even after it has been deleted. */
export function watchLifeline(path: string | undefined): { isHeld(): boolean; close(): void } | undefined {
  const open = (): number | undefined => (path ? openSync(path, constants.O_RDONLY | constants.O_NONBLOCK) : undefined)
  const descriptor = unless([...MISSING, 'EACCES', 'EPERM'], open)
  if (descriptor === undefined) return undefined
  return {
    // With a writer the read would have to wait, and without one it finds the end.
    isHeld: () => unless(['EAGAIN'], () => readSync(descriptor, Buffer.alloc(1))) !== 0,
    close: () => closeSync(descriptor),
  }
}
