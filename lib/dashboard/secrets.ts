import { stripVTControlCharacters } from 'node:util'
import { readEnvFiles } from '../config/env-files.ts'
import { hidePasswords, passwordIn, Secrets } from '../errors/secrets.ts'
import type { FoundStack } from '../stack/view.ts'

const SECRET_NAME = /SECRET|TOKEN|PASS(WORD|WD|PHRASE)?($|_)|_PWD|KEY|CREDENTIAL|PRIVATE|SALT|DSN/i
/** Values in env files that are no secret, and whose masking would make a log unreadable. */
const HARMLESS = /^(.{0,7}|development|production|(\w+:\/\/)?(localhost|127\.0\.0\.1)(:\d+)?\/?)$/
/** A value after a label such as `token=`. This catches secrets that harness was never told of. */
const LABELLED =
  /((?:secret|token|password|api[_-]?key)["']?(?:=|: ?(?=["']))["']?|\b(?:Bearer|Authorization: Basic) )[^\s"'&,;]{4,}/gi
const MAX_LENGTH = 2000

export type Mask = (text: string) => string

/** Makes a stack's text fit to show: plain, without its secrets, and of a bounded length. */
export async function maskFor(stack: FoundStack): Promise<Mask> {
  const secrets = new Secrets()
  secrets.add(await secretsOf(stack))
  return (text) => {
    // Strip colour first, since its codes may split a secret. Shorten last, since that may leave half of one.
    const plain = secrets.mask(stripVTControlCharacters(text))
    const masked = hidePasswords(plain).replace(LABELLED, '$1***')
    return masked.length > MAX_LENGTH ? `${masked.slice(0, MAX_LENGTH)}…` : masked
  }
}

/** A stopped stack keeps no value from its env files, so they are read as they are now too. */
async function secretsOf({ record, live }: FoundStack): Promise<string[]> {
  const files = [live?.variables.files ?? {}, await readEnvFiles(record.worktree.root, record.envFiles)]
  const variables = [process.env, ...files, live?.variables.computed ?? {}, ...record.configured].flatMap((layer) =>
    Object.entries(layer),
  )
  return [
    record.secret,
    ...variables.map(([name, value]) => (SECRET_NAME.test(name) ? value : passwordIn(value))),
    ...files.flatMap((layer) => Object.values(layer)).filter((value) => !HARMLESS.test(value)),
  ].flatMap((value) => (value && !/^(true|false)$/.test(value) ? value : []))
}
