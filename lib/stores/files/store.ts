import { runProgram } from '../steps/program.ts'
import type { Address, Store } from '../store.ts'

const address: Address = { url: '' }

export const store: Store = {
  variablesOf: () => ({}),
  builderOf: async () => ({ version: ['files'], build: ({ seed }) => seed(address).then(() => ({})) }),
  copy: async () => address,
  makeEmpty: async () => address,
  runStep: runProgram,
  keeperOf: async () => ({
    create: async (_, snapshot) => ({ details: {}, stage: snapshot ? 'seeded' : 'empty' }),
    exists: async () => true,
    locate: async () => ({ address }),
  }),
}
