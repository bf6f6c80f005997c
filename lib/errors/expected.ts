import { codeOf } from './error.ts'

/** Runs `action`, answering `undefined` if it fails with one of `codes`. Other errors go through. */
export function unless<T>(codes: readonly string[], action: () => T): T | undefined {
  try {
    return action()
  } catch (error) {
    return expecting(codes)(error)
  }
}

/** The same for a promise: `promise.catch(expecting(['ENOENT']))`. */
export function expecting(codes: readonly string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes(codeOf(error) ?? '')) throw error
    return undefined
  }
}

export const MISSING: readonly string[] = ['ENOENT', 'ENOTDIR']

/** This user, or this sandbox, may not write there. */
export const REFUSED: readonly string[] = ['EROFS', 'EACCES', 'EPERM']

/** Every reason why a file that harness can do without isn't written. */
export const UNWRITABLE: readonly string[] = [...MISSING, ...REFUSED, 'ENOSPC', 'EDQUOT']
