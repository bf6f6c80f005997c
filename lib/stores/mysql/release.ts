import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { programPath } from '../../installation.ts'
import type { Releases } from '../../ownership/release.ts'
import type { dropFromServer } from './drop.ts'
import type { DatabaseResource } from './resource.ts'

export const releases: Releases = {
  async 'mysql-database'({ url, temporary, dropper }: DatabaseResource) {
    const file = existsSync(dropper) ? dropper : programPath('mysql-drop')
    const loaded: { dropFromServer: typeof dropFromServer } = createRequire(file)(file)
    await loaded.dropFromServer({ url }, temporary)
  },
}
