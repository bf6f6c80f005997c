import { execFileSync } from 'node:child_process'
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { execa } from 'execa'
import { substitutesOf } from '../../lib/home/substitute.ts'
import { useMacTools } from './macos.ts'

export const root = join(__dirname, '../..')

/** A folder with a `HARNESS_HOME` of its own, using the harness in `packageDir`. `close` sweeps and deletes it. */
export function playground(packageDir = root, parent = tmpdir()) {
  const bin = join(packageDir, 'bin/harness')
  const dir = realpathSync(mkdtempSync(join(parent, 'harness-test-')))
  const home = join(dir, 'home')
  const env = {
    ...process.env,
    HARNESS_HOME: home,
    // Every process that the test starts carries this, so that survivors can be counted.
    SANDBOX: dir,
    // Compiling every command anew for every test would take a fifth of the suite's time.
    HARNESS_CODE_CACHE: packageDir === root ? join(root, 'node_modules/.cache/harness') : undefined,
    NO_COLOR: '1',
    FORCE_COLOR: undefined,
    NODE_EXTRA_CA_CERTS: undefined,
    NODE_OPTIONS: undefined,
    // The PATH that this repository's own run made is an ordinary one here.
    HARNESS_PATH: undefined,
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_AUTHOR_NAME: 'test',
    GIT_AUTHOR_EMAIL: 'test@example.com',
    GIT_COMMITTER_NAME: 'test',
    GIT_COMMITTER_EMAIL: 'test@example.com',
  }

  /** Commands and files in one folder. */
  function at(path) {
    const run = (file, args, options = {}) =>
      execa(file, args, { cwd: path, reject: false, extendEnv: false, ...options, env: { ...env, ...options.env } })
    const checkout = {
      path,
      run,
      /** Resolves with `{ exitCode, stdout, stderr }`, whatever the exit code. Options for execa may come last. */
      harness(...args) {
        const options = typeof args.at(-1) === 'object' ? args.pop() : {}
        return run(process.execPath, [bin, ...args], options)
      },
      /** The parsed `--json` answer. Throws on an error answer. */
      async json(...args) {
        const { stdout, stderr } = await checkout.harness(...args, '--json')
        const answer = JSON.parse(stdout || JSON.stringify({ error: stderr }))
        if (answer.error) throw new Error(JSON.stringify(answer.error, null, 2))
        return answer
      },
      git: (...args) => execFileSync('git', args, { cwd: path, env, encoding: 'utf8', stdio: 'pipe' }),
      /** Objects are written as JSON, which is also YAML. */
      write(files) {
        for (const [name, content] of Object.entries(files)) {
          const isData = typeof content !== 'string' && !Buffer.isBuffer(content)
          mkdirSync(dirname(join(path, name)), { recursive: true })
          writeFileSync(join(path, name), isData ? JSON.stringify(content, null, 2) : content, { mode: 0o755 })
        }
        return checkout
      },
      commit() {
        checkout.git('add', '--all')
        checkout.git('commit', '--quiet', '--allow-empty', '--message', 'Change')
        return checkout
      },
      /** Adds a linked worktree, by default beside the repository. */
      worktree(name, where = join(dir, name)) {
        checkout.git('worktree', 'add', '--quiet', '--detach', where)
        return at(where)
      },
    }
    return checkout
  }

  /** A new repository with these files committed. */
  function repository(files = {}, name = 'shop') {
    mkdirSync(join(dir, name), { recursive: true })
    const checkout = at(join(dir, name))
    checkout.git('init', '--quiet', '--initial-branch=main')
    return checkout.write(files).commit()
  }

  /** Lets every folder in the sandbox import this package, and these others from its node_modules. */
  function linkPackages(...names) {
    const links = [['worktree-harness', packageDir], ...names.map((name) => [name, join(root, 'node_modules', name)])]
    for (const [name, target] of links) {
      mkdirSync(dirname(join(dir, 'node_modules', name)), { recursive: true })
      symlinkSync(target, join(dir, 'node_modules', name))
    }
  }

  async function close() {
    if (holdsAnythingLive(home) || substitutesOf(home).length > 0)
      await at(dir).harness('sweep', '--all', '--global', '--purge')
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 })
  }

  if (process.env.TEST_SYSTEM === 'ps') useMacTools({ dir, env })
  return { dir, home, env, at, repository, linkPackages, bin, close }
}

/** Whether a home records an owner or a resource. Without either, deleting the folder is all the cleanup that it needs. */
function holdsAnythingLive(home) {
  const entries = (path) => (existsSync(path) ? readdirSync(path, { withFileTypes: true }) : [])
  const search = (path, depth) =>
    entries(path).some(
      (entry) =>
        /^(owner\.json|resources)$|\.(lifeline|processes)$/.test(entry.name) ||
        (depth > 0 && entry.isDirectory() && search(join(path, entry.name), depth - 1)),
    )
  return search(home, 3)
}
