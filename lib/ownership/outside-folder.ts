import { rmSync } from 'node:fs'
import { basename } from 'node:path'
import { folderStamp, isSameStamp, settledFolderStamp } from '../process/folder-stamp.ts'
import { recordResource, type Resource } from './resources.ts'
import type { Scope } from './scope.ts'

/** A folder that ends with its owner, but can't be inside the owner's own. */
export interface OutsideFolder extends Resource {
  kind: 'folder'
  path: string
  /** Tells it from a later folder at the same path. A path that holds the owner's nonce needs none. */
  stamp?: string
}

/** Has the folder at `path` deleted when the owner ends. One that isn't there yet must have the nonce in its name. */
export function ownFolder({ dir, owner }: Scope, path: string): void {
  const { nonce } = owner
  const stamp = basename(path).includes(nonce) ? undefined : settledFolderStamp(path)
  const folder: OutsideFolder = { kind: 'folder', label: `folder ${path}`, lifetime: { nonce }, path, stamp }
  recordResource(dir, `folder-${basename(path)}`, folder)
}

export async function releaseFolder({ path, stamp }: OutsideFolder): Promise<void> {
  if (stamp === undefined || isSameStamp(stamp, folderStamp(path)))
    rmSync(path, { recursive: true, force: true, maxRetries: 3 })
}
