import type { Project } from '../../config/project.ts'
import type { Address } from '../../stores/store.ts'
import type { HarnessOptions } from './options.ts'
import type { Changes } from '../../env/changes.ts'

/** What the main process tells the workers. */
export type Briefing = { host: string } & (
  | ({ kind: 'stack' } & Changes)
  | {
      kind: 'database'
      id: string
      project: Project
      seed?: string
      reset: HarnessOptions['reset']
      sources?: Record<string, Address>
    }
)

declare module 'vitest' {
  interface ProvidedContext {
    harnessOptions: HarnessOptions
    harnessBriefing: Briefing
  }
}
