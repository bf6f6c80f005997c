// The summaries of runners that harness has no format for, which nearly all use the same few words.

/** What the words beside a number make it a count of. The first that matches decides. */
const KINDS = Object.entries({
  skipped: /\b(?:skip|pending|ignored|todo|omission|disabled|undefined|expected|known)/,
  failed: /\bfail/,
  errors: /\berror/,
  passed: /\b(?:pass|succe)/,
  other: /\b(?:suite|file|assert|step|feature)/,
  total: /\b(?:test|spec|check|case|scenario|example|total)/,
}) as [keyof Counted, RegExp][]

type Counted = Partial<Record<'skipped' | 'failed' | 'errors' | 'passed' | 'other' | 'total', number>>

const COMMON_WORD =
  /^(?:skip|pending|ignored|todo|omission|disabled|undefined|(?:un)?expected|known|fail|error|pass|succe|suite|file|assert|step|feature|test|spec|check|case|scenario|example|total|warn|notif|exec|complete|contain|match|cancel|result|status|summary|issue|finish|defined|available|select|collect|discover|(?:ok|done|all|ran|run|running|found|with|in|of|from|to|and|after|is|was|were|there|number|s)$)/
/** Times, dates, percentages, quoted names, Dart's `+3 -1` and prove's timings. */
const NO_COUNT = /\d[\d.]* ?(?:%|(?:m?s|secs?|seconds?)\b)|\d+[-:.]\d[\d:.-]*|'[^']*'|"[^"]*"|[-+~]\d+|\d+ wallclock.*/g
/** uvu states no failures, and leaves its skipped tests out of its total. */
const UVU_FAILED = /^ {2}Total: +(\d+)\n {2}Passed: +(?!\1$)\d+$/m
/** How far from the end a summary with only one count may be. */
export const CLOSING_LINES = 20

const THINGS = String.raw`(?:tests?|specs?|checks?|cases?|scenarios?|examples?|assertions?|pass(?:ed|ing|es)?|success\w*|succeeded|ok)`

/** A line with which such a runner may end, such as `12 checks, all good` or `OK`. */
export const CLOSING: RegExp = new RegExp(
  String.raw`(?<![\w.])\d+ ${THINGS}\b|\b${THINGS}"?[:=] ?"?\d|^[^\w\n]*(?:ok|done|passed|success\w*|all \w+|result: pass)\b(?! \d)|\[100%\]$`,
  'gim',
)

/** The line that states failures, if one does, and whether the counts say that no test ran. */
export function readCommonWords(text: string): { failure?: string; saysNone: boolean } {
  const lines = text.trimEnd().split('\n')
  const summaries = lines.flatMap((line, index) => {
    const counts = countsIn(line)
    const size = Object.keys(counts).length
    return size > (index < lines.length - CLOSING_LINES ? 1 : 0) ? { line, size, ...counts } : []
  })
  // A count of errors by itself may be anyone's, unless it follows a count of tests.
  const after = summaries.findLastIndex(({ passed, total }) => passed ?? total) + 1 || Infinity
  const failing = summaries.findLast(({ failed, errors, size }, at) => failed || (errors && (size > 1 || at >= after)))
  // As in `3/5 tests passed`. Earlier lines of that kind are progress.
  const last = summaries.at(-1)
  const isShort = last && /(\d+) ?(?:\/|(?:out )?of) ?(?!\1\b)\d+ (?:\w+ )?passed\W*$/.test(last.line)
  const passes = summaries.flatMap(({ passed }) => passed ?? [])
  const totals = summaries.flatMap(({ total, skipped = 0 }) => (total === undefined ? [] : total - skipped))
  const ran = passes.length > 0 ? passes : totals
  const failure = failing?.line ?? (isShort ? last.line : UVU_FAILED.exec(text)?.[0])
  return {
    failure: failure?.trim().replace(/\s+/g, ' '),
    saysNone: ran.length > 0 && ran.every((tests) => tests === 0),
  }
}

/** A line has counts only if two thirds of its words are common ones, apart from a label such as `shop:` or `[info]`. */
function countsIn(line: string): Counted {
  if (line.length > 200 || /^\s*(?:[✓✔√] (?!Test run )|ok \d|total \d+$)/.test(line)) return {}
  const plain = line
    .toLowerCase()
    .replace(NO_COUNT, '')
    .replace(/\b(?:no|none|without)\b|\bno(?=tests)/g, '0 ')
    .replace(/(?<=\d) ?(?:\/|(?:out )?of) ?\d+/g, '')
  const words = plain.replace(/^\W*[\w.-]+[:\]]/, '').match(/[a-z]+/g) ?? []
  if (words.filter((word) => !COMMON_WORD.test(word)).length * 3 > words.length) return {}
  if (!/\d/.test(plain)) return /\b(?:tests?|result:|status:) fail(?:ed|ure)?\W*$/.test(plain) ? { failed: 1 } : {}
  const counts: Counted = {}
  for (const part of plain.split(/[,;|/()]/)) {
    // `Failures: 2` and `Total 3 Failed 2` end in a number, and `3 tests 2 failures` doesn't.
    for (const [pair] of part.matchAll(/\d\W*$/.test(part) ? /\D+\d+/g : /\b\d+ \D+/g)) {
      const [kind] = KINDS.find(([, pattern]) => pattern.test(pair)) ?? []
      if (kind) counts[kind] ||= Number(pair.replace(/\D/g, ''))
    }
  }
  return counts
}
