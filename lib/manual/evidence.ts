import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'
import { Secrets } from '../errors/secrets.ts'
import { privateDir } from '../home/paths.ts'

/** Shorter values would mask ordinary words. */
const MIN_SECRET = 6

/** A session's folder: private, invisible to git, and with secrets masked in all the text that is written to it. */
export class Evidence {
  readonly dir: string
  readonly #secrets = new Secrets()
  readonly #texts = new Set<string>()

  constructor(root: string) {
    const stamp = new Date().toISOString().slice(0, 19).replaceAll(':', '-')
    this.dir = newFolder(join(privateDir(root, 'manual-results'), `session-${stamp}Z`))
    // This .gitignore also ignores itself, so none of the user's ignore files needs a change.
    writeFileSync(join(this.dir, '.gitignore'), '*\n')
    for (const name of ['console.jsonl', 'network.jsonl']) this.append(name, '')
  }

  /** False once the folder or its worktree has been deleted. Saving more would bring the path back. */
  get exists(): boolean {
    return existsSync(this.dir)
  }

  /** The path for a new file, with its folder made. */
  path(name: string): string {
    const path = join(this.dir, name)
    unless(['EEXIST', ...MISSING], () => mkdirSync(dirname(path), 0o700))
    return path
  }

  append(name: string, text: string): void {
    this.#texts.add(name)
    unless(MISSING, () => appendFileSync(this.path(name), this.masked(text), { mode: 0o600 }))
  }

  /** Adds a line to a JSON Lines file. */
  note(name: string, facts: object): void {
    this.append(name, `${JSON.stringify({ time: new Date(), ...facts })}\n`)
  }

  /** Masks these from now on, and in what is written already: a backend may log a token before it is handed over. */
  conceal(...secrets: (string | undefined)[]): void {
    if (!this.#secrets.add(secrets, MIN_SECRET)) return
    for (const path of [...this.#texts].map((name) => join(this.dir, name))) {
      unless(MISSING, () => writeFileSync(path, this.masked(readFileSync(path, 'utf8'))))
    }
  }

  masked(text: string): string {
    return this.#secrets.mask(text)
  }
}

/** Two sessions may start in the same second. */
function newFolder(wanted: string): string {
  for (let count = 1; ; count++) {
    const dir = count === 1 ? wanted : `${wanted}-${count}`
    if (unless(['EEXIST'], () => (mkdirSync(dir, 0o700), true))) return dir
  }
}
