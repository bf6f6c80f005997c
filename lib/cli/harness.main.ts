import { programPath } from '../installation.ts'
import { spawnSupervisor } from '../stack/spawn.ts'

const args = process.argv.slice(2)
const command = args[0] === '-C' ? args[2] : args[0]
// A supervisor takes as long to boot as all the rest of `up`, so it starts before anything else loads.
const spawned = command === 'up' ? spawnSupervisor() : undefined

void import('../home/code-cache.ts').then(({ requireCached }) => {
  const use = /^[a-z]{1,12}$/.exec(command ?? '')?.[0] ?? 'help'
  return (requireCached(programPath('cli'), use) as typeof import('./cli.main.ts')).main(args, spawned)
})
