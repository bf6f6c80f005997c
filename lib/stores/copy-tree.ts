import {
  chownSync,
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  renameSync,
  symlinkSync,
} from 'node:fs'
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

/** Copies the files and folders that `to` lacks. Each appears whole, so one that is there is never a killed copy's half. */
export function addMissing(from: string, to: string): void {
  mkdirSync(to, { recursive: true, mode: 0o700 })
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [`${from}/${entry.name}`, `${to}/${entry.name}`]
    const [there, draft] = [lstatSync(target, { throwIfNoEntry: false }), `${to}/.harness-draft`]
    if (there?.isDirectory() && entry.isDirectory()) addMissing(source, target)
    if (there) continue
    removeTree(draft)
    if (entry.isDirectory()) copyTree(source, draft)
    else if (entry.isFile()) copyFile(source, draft)
    else if (entry.isSymbolicLink()) symlinkSync(readlinkSync(source), draft)
    else continue
    renameSync(draft, target)
  }
}

export function copyFile(from: string, to: string, account?: Account): void {
  copyFileSync(from, to, constants.COPYFILE_FICLONE)
  if (account) chownSync(to, account.uid, account.gid)
}
