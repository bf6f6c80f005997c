import { chownSync, constants, copyFileSync, mkdirSync, readdirSync, readlinkSync, symlinkSync } from 'node:fs'
import { removeTree } from '../home/paths.ts'

export interface Account {
  uid: number
  gid: number
}

/** Copies a folder's content, sharing blocks where the file system can. `fs.cp` is slower, and can't set an owner. */
export function copyTree(from: string, to: string, account?: Account, mode: number = 0o700): void {
  mkdirSync(to, { recursive: true, mode })
  if (account) chownSync(to, account.uid, account.gid)
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [`${from}/${entry.name}`, `${to}/${entry.name}`]
    if (entry.isDirectory()) copyTree(source, target, account, mode)
    else if (entry.isFile()) copyFile(source, target, account)
    else if (entry.isSymbolicLink()) {
      removeTree(target)
      symlinkSync(readlinkSync(source), target)
    }
  }
}

export function copyFile(from: string, to: string, account?: Account): void {
  copyFileSync(from, to, constants.COPYFILE_FICLONE)
  if (account) chownSync(to, account.uid, account.gid)
}
