import { blindSystem, procSystem, showsOurPids } from './proc.ts'
import { psSystem } from './ps.ts'
import type { System } from './types.ts'

/** `HARNESS_PS_TOOLS` names a folder of stand-ins for macOS's tools, so that tests can run that code on Linux. */
const tools = process.env.HARNESS_PS_TOOLS

export const hasProc: boolean = process.platform === 'linux' && !tools

export const system: System = !hasProc ? psSystem(tools) : showsOurPids() ? procSystem : blindSystem
