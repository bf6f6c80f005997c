import { chmodSync, statfsSync, statSync } from 'node:fs'
import { MISSING, REFUSED, unless } from '../errors/expected.ts'

const OVERLAYFS = 0x79_4c_76_30

/**
 * Names a folder by inode and birth time: the same after a rename, and different for a copy or for a new folder
 * that reuses the inode. Ends in `-0` on a file system without birth times. A missing folder has none.
 */
export function folderStamp(dir: string): string | undefined {
  return unless(MISSING, () => {
    const { ino, birthtimeNs } = statSync(dir, { bigint: true })
    return `${ino.toString(36)}-${birthtimeNs.toString(36)}`
  })
}

/** Whether the folder that had the `recorded` stamp now has this one. On macOS, an older mtime lowers a birth time. */
export function isSameStamp(recorded: string, now: string | undefined): boolean {
  const [[inode, born = ''], [inodeNow, bornNow = '']] = [recorded.split('-'), now?.split('-') ?? []]
  return recorded === now || (inode === inodeNow && parseInt(bornNow, 36) < parseInt(born, 36))
}

/** A folder from a container's image is born again at its first change. Setting its own mode gets that over with. */
export function settledFolderStamp(dir: string): string {
  if (statfsSync(dir).type === OVERLAYFS) {
    unless(REFUSED, () => chmodSync(dir, statSync(dir).mode))
  }
  return folderStamp(dir) ?? ''
}
