import { DATABASE, DEFAULT_STEP_TIMEOUT, type Database } from '../../config/project.ts'
import type { Engine } from '../store.ts'

/** The store of a project without a database. It holds only what the seed's steps write to `HARNESS_DATA_DIR`. */
export const files: Engine = {
  keys: [],
  variables: [],
  nowhere: '',
  files: { sql: false },
  hasOwnServer: () => false,
  placeOf: () => 'a folder',
  load: async () => (await import('./store.ts')).store,
}

export const NO_DATABASE: Database = {
  id: 'files',
  key: DATABASE,
  engine: 'files',
  settings: {},
  migrate: [],
  inputs: [],
  needs: [],
  isolation: 'database',
  timeout: DEFAULT_STEP_TIMEOUT,
}
