/** Text with the passwords in its URLs replaced by `***`. */
export function hidePasswords(text: string): string {
  return text.replace(/(:\/\/[^\s:/@]*:)[^\s/]+@/g, '$1***@').replace(/([?&]password=)[^\s&]+/g, '$1***')
}

/** The password in a URL, as it is spelled there. */
export function passwordIn(url: string | null | undefined): string | undefined {
  return /^[\w+]+:\/\/[^:/@]*:([^/]+)@/.exec(url ?? '')?.[1]
}
