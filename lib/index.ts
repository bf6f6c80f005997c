/// <reference lib="esnext.disposable" preserve="true" />
export type { Config } from './config/schema.ts'
export type { SeedContext } from './stores/steps/seed-context.ts'
export { HarnessError } from './errors/error.ts'
export { createDatabase, withDatabase, type Database, type DatabaseOptions } from './integrations/create-database.ts'
export { startStack, type Stack, type StackOptions } from './integrations/start-stack.ts'
export type { ServiceView } from './stack/view.ts'
