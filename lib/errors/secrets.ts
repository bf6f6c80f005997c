import { escape, unescape } from 'node:querystring'

/** Values to keep out of logs and pages. */
export class Secrets {
  /** The longest first, since one secret may be part of another. */
  #spellings: string[] = []

  /** Returns whether any was new. A value shorter than `shortest` is left out, since it would mask ordinary words. */
  add(values: (string | null | undefined)[], shortest: number = 4): boolean {
    const known = this.#spellings
    const added = values.flatMap((value) => spellingsOf(value ?? '')).filter(({ length }) => length >= shortest)
    this.#spellings = [...new Set([...known, ...added])].toSorted((one, other) => other.length - one.length)
    return this.#spellings.length > known.length
  }

  /** The text with each secret replaced by `***`. */
  mask(text: string): string {
    return this.#spellings.reduce((rest, secret) => rest.replaceAll(secret, '***'), text)
  }
}

/** Text with the passwords in its URLs replaced by `***`. */
export function hidePasswords(text: string): string {
  return text.replace(/(:\/\/[^\s:/@]*:)[^\s/]+@/g, '$1***@').replace(/([?&]password=)[^\s&]+/g, '$1***')
}

/** The password in a URL, as it is spelled there. */
export function passwordIn(url: string | null | undefined): string | undefined {
  return /^[\w+]+:\/\/[^:/@]*:([^/]+)@/.exec(url ?? '')?.[1]
}

export function passwordsIn(variables: Record<string, string | null>): (string | undefined)[] {
  return Object.values(variables).map(passwordIn)
}

/** As it is, line by line, in JSON, and in and out of a URL. */
function spellingsOf(secret: string): string[] {
  const lines = secret.split(/\r?\n/).map((line) => line.trim())
  return [...lines, JSON.stringify(secret).slice(1, -1), escape(secret), unescape(secret)]
}

/** A shorter password, such as `postgres`, would mask ordinary words. In a URL it is hidden when it is printed. */
export const MIN_SECRET = 12
