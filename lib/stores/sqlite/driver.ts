import { createRequire } from 'node:module'
import { setFlagsFromString } from 'node:v8'

// Node 20 optimises WebAssembly so eagerly that it takes longer than most migrations, and delays the process's exit.
// A module takes its budget as it loads. The default is then put back, since V8's code cache depends on the flags.
const setBudget = (budget: number): unknown =>
  process.version.startsWith('v20.') && setFlagsFromString(`--wasm-tiering-budget=${budget}`)

setBudget(100_000_000)
export const driver: typeof import('node-sqlite3-wasm') = createRequire(__filename)('node-sqlite3-wasm')
setBudget(1_800_000)
