import type { Project } from '../config/project.ts'

/** None of its text holds a variable's value or a command's arguments, since either may be a secret. */
export interface Finding {
  /** A `problem` makes a command fail. A `warning` may cost isolation, or is clutter. */
  level: 'ok' | 'warning' | 'problem'
  message: string
  /** The fix. */
  hint?: string
}

export type Check = (project: Project) => Finding[] | Promise<Finding[]>

export function ok(message: string): Finding {
  return { level: 'ok', message }
}

export function warning(message: string, hint: string): Finding {
  return { level: 'warning', message, hint }
}

export function problem({ message, hint }: { message: string; hint?: string }): Finding {
  return { level: 'problem', message, hint }
}

/** The findings, or if there are none, one `ok` with the message `allWell`. */
export function orAllWell(findings: Finding[], allWell: string): Finding[] {
  return findings.length > 0 ? findings : [ok(allWell)]
}
