import { cpSync } from 'node:fs'
import { withSnapshot, type Builder } from '../snapshots/snapshot.ts'
import { runProgram } from '../steps/program.ts'
import { runRecipe } from '../steps/run.ts'
import type { Address, Copy, CopyRequest, Store } from '../store.ts'

const address: Address = { url: '' }

const builder: Builder<object> = { version: ['files'], build: ({ seed }) => seed(address).then(() => ({})) }

export const store: Store = {
  variablesOf: () => ({}),
  prepare: (request) => withSnapshot(request, builder, () => {}).then(() => true),
  copy,
  runStep: runProgram,
  keeperOf: async () => ({
    create: (request) => copy(request).then(() => ({ details: {}, stage: 'whole' })),
    exists: async () => true,
    locate: async () => ({ address }),
  }),
}

async function copy(request: CopyRequest): Promise<Copy> {
  const copied = await withSnapshot(request, builder, ({ dataDir, expires }) => {
    // The folder may have been in use before the seed had any steps, and its files stay.
    cpSync(dataDir, request.dataDir, { recursive: true, force: false, verbatimSymlinks: true })
    return { address, expires }
  })
  return copied ?? runRecipe(request, { address }).then(() => ({ address }))
}
