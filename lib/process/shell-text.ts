/** One command of a list or pipeline. */
export interface SimpleCommand {
  /** Without quotes or redirections. */
  words: string[]
  /** As it is written, and where that starts in the line. */
  text: string
  start: number
}

const HEREDOC = /(<<-? *(["']?)(\w+)\2.*)\n[^]*?^\s*\3$/gm
const TOKEN = /#.*|\d*[<>]+&?|[;&|()`\n]|(?:'[^']*'|"(?:\\[^]|[^"\\])*"|\\[^]|[^\s;&|()`<>'"\\])+/g
const QUOTED = /'([^']*)'|"((?:\\[^]|[^"\\])*)"|\\([^])/g

/** Splits a shell line as sh would, and expands nothing. Comments and here-documents are left out. */
export function simpleCommands(line: string): SimpleCommand[] {
  // Spaces stand in for what is left out, so that every position stays as it is.
  const plain = line.replaceAll('\\\n', '  ').replace(HEREDOC, (whole, opening: string) => opening.padEnd(whole.length))
  const commands: SimpleCommand[] = []
  let current: SimpleCommand | undefined
  let isTarget = false
  for (const { 0: token, index } of plain.matchAll(TOKEN)) {
    const redirects = /^\d*[<>]/.test(token)
    if (/^[;&|()`\n#]/.test(token)) current = undefined
    else {
      if (!current) commands.push((current = { words: [], text: '', start: index }))
      current.text = line.slice(current.start, index + token.length)
      if (!redirects && !isTarget) current.words.push(token.replace(QUOTED, '$1$2$3'))
    }
    isTarget = redirects
  }
  return commands.filter(({ words }) => words.length > 0)
}
