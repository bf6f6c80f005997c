import { cleanUp } from './cleanup.ts'

// The guardian becomes this program the moment that its supervisor dies.
const [dir = '', owner = ''] = process.argv.slice(2)
void cleanUp(dir, JSON.parse(owner), { recent: true })
