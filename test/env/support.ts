import { loadProject } from '../../lib/config/load.ts'
import { findWorktree } from '../../lib/worktree/worktree.ts'
import { sandbox } from '../support/sandbox.ts'

/** The project in a plain folder with this config and these files. */
export function projectWith(config, files = {}) {
  const box = sandbox()
  return projectIn(box.at(`${box.dir}/shop`).write({ 'harness.config.yaml': config, ...files }))
}

export function projectIn({ path }) {
  return loadProject(findWorktree(path))
}
