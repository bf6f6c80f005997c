import { join } from 'node:path'
import { parseJson } from '../config/json.ts'
import { readText } from '../config/text.ts'
import { MISSING, unless } from '../errors/expected.ts'

const CALL = /\b(?:npm|pnpm|yarn|bun)(?: +(?:run|run-script|-\S+))* +([\w:.-]+)/g

export function packageScripts(root: string): Record<string, string> {
  const text = unless(MISSING, () => readText(join(root, 'package.json'))) ?? '{}'
  return parseJson<{ scripts?: Record<string, string> }>(text, 'package.json', 'Correct the file').scripts ?? {}
}

/** Those of package.json's `scripts` that the command runs directly, `pre` and `post` included, each with its name. */
export function scriptsCalledBy(command: string, scripts: Record<string, string>): [string, string][] {
  return [...command.matchAll(CALL)].flatMap(([, name = '']) =>
    Object.entries(scripts).filter(([own]) => [name, `pre${name}`, `post${name}`].includes(own)),
  )
}
