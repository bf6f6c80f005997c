import { escape, unescape } from 'node:querystring'
import { stripVTControlCharacters } from 'node:util'
import { hidePasswords } from '../errors/passwords.ts'
import type { StackRecord } from '../supervisor/record.ts'

const SECRET_NAME = /SECRET|TOKEN|PASS(WORD|WD|PHRASE)?($|_)|_PWD|KEY|CREDENTIAL|PRIVATE|SALT|DSN/i
/** What env files hold besides secrets, and what a log can't be read without. */
const HARMLESS = /^(.{0,7}|development|production|(\w+:\/\/)?(localhost|127\.0\.0\.1)(:\d+)?\/?)$/
const SHORTEST = 4
/** Catches some of what no record knows, such as a session's token or last week's key. */
const LABELLED =
  /((?:secret|token|password|api[_-]?key)["']?(?:=|: ?(?=["']))["']?|\b(?:Bearer|Authorization: Basic) )[^\s"'&,;]{4,}/gi
const MAX_LENGTH = 2000

export type Mask = (text: string) => string

/** Makes a stack's text fit to show: plain, without its secrets, and of a bounded length. */
export function maskFor(record: StackRecord): Mask {
  const known = [...new Set(secretsOf(record).flatMap(spellingsOf))]
    .filter((secret) => secret.length >= SHORTEST)
    .toSorted((a, b) => b.length - a.length)
  return (text) => {
    // Colour goes first, since it may split a secret, and the cut comes last, since it may leave half of one.
    const plain = known.reduce((rest, secret) => rest.replaceAll(secret, '***'), stripVTControlCharacters(text))
    const masked = hidePasswords(plain).replace(LABELLED, '$1***')
    return masked.length > MAX_LENGTH ? `${masked.slice(0, MAX_LENGTH)}…` : masked
  }
}

function secretsOf({ plan, token }: StackRecord): string[] {
  const { project, secret, databaseVariables } = plan
  const layers = [process.env, project.fileVariables, databaseVariables, project.env]
  const variables = [...layers, ...project.services.map(({ env }) => env)].flatMap((layer) => Object.entries(layer))
  return [
    secret,
    token,
    passwordIn(project.database?.url),
    ...variables.map(([name, value]) => (SECRET_NAME.test(name) ? value : passwordIn(value))),
    ...Object.values(project.fileVariables).filter((value) => !HARMLESS.test(value)),
  ].flatMap((value) => (value && !/^(true|false)$/.test(value) ? value : []))
}

function passwordIn(url: string | null | undefined): string | undefined {
  return /^[\w+]+:\/\/[^:/@]*:([^/]+)@/.exec(url ?? '')?.[1]
}

/** As it is, line by line, in JSON, and in and out of a URL. */
function spellingsOf(secret: string): string[] {
  const lines = secret.split(/\r?\n/).map((line) => line.trim())
  return [...lines, JSON.stringify(secret).slice(1, -1), escape(secret), unescape(secret)]
}
