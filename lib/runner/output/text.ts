/** At most `count` lines: the start and the end, and between them how many were cut. */
export function clip(lines: string[], count: number): string[] {
  if (lines.length <= count) return lines
  const tail = Math.floor(count / 3)
  const head = count - tail - 1
  return [...lines.slice(0, head), `… ${lines.length - head - tail} lines cut`, ...lines.slice(lines.length - tail)]
}

/** A pattern that matches this text. */
export function literal(text: string): string {
  return text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')
}
