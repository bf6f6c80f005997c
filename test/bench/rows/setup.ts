import { silent } from '../../../lib/errors/progress.ts'
import { loadProject } from '../../../lib/config/load.ts'
import { copyEnvFiles, copyIncluded } from '../../../lib/setup/from-main.ts'
import { readSetup } from '../../../lib/setup/record.ts'
import { runSetup } from '../../../lib/setup/steps.ts'
import { findWorktree } from '../../../lib/worktree/worktree.ts'
import { interleave, row, time } from '../measure.ts'

export async function* measure(box) {
  const main = box.repository({
    'package.json': { scripts: { dev: 'vite' } },
    'package-lock.json': 'x'.repeat(1_000_000),
    '.gitignore': '.env',
  })
  const { init } = await interleave(5, { init: () => time(() => main.json('init', '--dry-run')) })
  yield row('init, on a Vite project', init)

  const config = { envFile: '.env', setup: { run: 'true', inputs: 'package-lock.json' } }
  main.write({ 'harness.config.yaml': config, '.worktreeinclude': '.env', '.env': 'A=1' }).commit()
  const { first } = await interleave(5, {
    first(round) {
      const added = main.worktree(`new-${round}`)
      return time(() => added.json('setup'))
    },
  })
  yield row('setup in a new worktree: one file copied, one empty step', first)

  const before = process.env.HARNESS_HOME
  process.env.HARNESS_HOME = box.home
  const worktree = findWorktree(`${box.dir}/new-0`)
  const project = await loadProject(worktree)
  const check = async () => {
    const earlier = readSetup(worktree)
    await copyIncluded(worktree, earlier, silent)
    await copyEnvFiles(project, earlier, silent)
    await runSetup(project, earlier, silent)
  }
  const { idle } = await interleave(20, { idle: () => time(check) })
  if (before === undefined) delete process.env.HARNESS_HOME
  else process.env.HARNESS_HOME = before
  yield row('the check that no setup is due', idle, { under: 1 })
}
