import { stripVTControlCharacters } from 'node:util'
import { readEnvFiles } from '../config/env-files.ts'
import { hidePasswords, passwordIn, Secrets } from '../errors/secrets.ts'
import type { FoundStack } from '../stack/view.ts'

const SECRET_NAME = /SECRET|TOKEN|PASS(WORD|WD|PHRASE)?($|_)|_PWD|KEY|CREDENTIAL|PRIVATE|SALT|DSN/i
/** What env files hold besides secrets, and what a log can't be read without. */
const HARMLESS = /^(.{0,7}|development|production|(\w+:\/\/)?(localhost|127\.0\.0\.1)(:\d+)?\/?)$/
/** Catches some of what no record knows, such as a session's token or last week's key. */
const LABELLED =
  /((?:secret|token|password|api[_-]?key)["']?(?:=|: ?(?=["']))["']?|\b(?:Bearer|Authorization: Basic) )[^\s"'&,;]{4,}/gi
const MAX_LENGTH = 2000

export type Mask = (text: string) => string

/** Makes a stack's text fit to show: plain, without its secrets, and of a bounded length. */
export async function maskFor(stack: FoundStack): Promise<Mask> {
  const secrets = new Secrets()
  secrets.add(await secretsOf(stack))
  return (text) => {
    // Colour goes first, since it may split a secret, and the cut comes last, since it may leave half of one.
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
