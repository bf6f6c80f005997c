import { keepOutput } from '../process/keep-output.ts'

// Preloaded by sandboxed.ts. It acts only in the children of `node --test`, and keeps out of what their tests start.
if (process.env.NODE_TEST_CONTEXT) {
  keepOutput()
  process.env.NODE_OPTIONS =
    process.env.NODE_OPTIONS?.replace(`--require ${JSON.stringify(__filename)}`, '').trim() ?? ''
}
