import { SERVER } from '../support/services.ts'
import { time } from './measure.ts'

/** A round that times `up` in a new worktree of a repository with these files. */
export function upInNewWorktree(box, name, files) {
  const main = box.repository({ 'server.js': SERVER, ...files }, name)
  return async (round) => {
    const checkout = main.worktree(`${name}-${round}`)
    const taken = await time(() => checkout.json('up'))
    await checkout.json('down', '--purge')
    return taken
  }
}
