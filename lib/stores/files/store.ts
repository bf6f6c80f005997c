import { cpSync } from 'node:fs'
import { copyTree } from '../copy-tree.ts'
import type { Snapshot } from '../snapshots/snapshot.ts'
import { runProgram } from '../steps/program.ts'
import type { Address, CopyRequest, Store } from '../store.ts'

const address: Address = { url: '' }

export const store: Store = {
  variablesOf: () => ({}),
  builderOf: async () => ({ version: ['files'], build: ({ seed }) => seed(address).then(() => ({})) }),
  copy,
  makeEmpty: async () => address,
  runStep: runProgram,
  keeperOf: async () => ({
    async create(request, snapshot) {
      if (snapshot) await copy(request, snapshot)
      return { details: {}, stage: snapshot ? 'seeded' : 'empty' }
    },
    exists: async () => true,
    locate: async () => ({ address }),
  }),
}

async function copy(request: CopyRequest, { dataDir }: Snapshot<object>): Promise<Address> {
  // Unless the seed needs services, the folder may have been in use before it had any steps, and its files stay.
  if (request.withServices) copyTree(dataDir, request.dataDir)
  else cpSync(dataDir, request.dataDir, { recursive: true, force: false, verbatimSymlinks: true })
  return address
}
