// The values of `database.engine`. A new engine is a folder beside these, and a line here.
export { mysql } from './mysql/engine.ts'
export { postgres } from './postgres/engine.ts'
export { redis } from './redis/engine.ts'
export { sqlite } from './sqlite/engine.ts'
