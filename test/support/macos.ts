import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

/** On Linux, the lifecycle tests run a second time, on macOS's code behind stand-ins for its tools. */
export const hasProc = process.platform === 'linux' && process.env.TEST_SYSTEM !== 'ps'

/** Makes a playground's commands use the stand-ins, from a copy of its own. */
export function useMacTools(box, name = 'tools') {
  const dir = join(box.dir, name)
  cpSync(join(__dirname, 'macos'), dir, { recursive: true })
  box.env.HARNESS_PS_TOOLS = dir
  const log = join(dir, 'calls')
  return {
    dir,
    fail: (tool) => writeFileSync(join(dir, `${tool}.fails`), ''),
    /** The runs of ps and lsof while `work` goes on. */
    async callsDuring(work) {
      rmSync(log, { force: true })
      await work()
      return existsSync(log) ? (readFileSync(log, 'utf8').match(/^(ps|lsof) .*/gm) ?? []) : []
    },
  }
}
