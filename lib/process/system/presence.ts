import { codeOf } from '../../errors/error.ts'

/** What signal 0 tells about a pid, or about a process group if it is negative. A zombie is `ours` too. */
export function presenceOf(pid: number): 'ours' | 'forbidden' | 'none' {
  try {
    process.kill(pid, 0)
    return 'ours'
  } catch (error) {
    if (codeOf(error) === 'ESRCH') return 'none'
    if (codeOf(error) === 'EPERM') return 'forbidden'
    throw error
  }
}
