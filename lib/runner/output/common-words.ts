// The summaries of runners that harness has no format for, which nearly all use the same few words.

/** What the words beside a number make it a count of. The first that matches decides. */
const KINDS = Object.entries({
  skipped: /\b(?:skip|pending|ignored|todo|omission|disabled|undefined|expected|known)/,
  failed: /^\d.*\bfail(?!s)|\bfail\w*(?: \w+s)?\W*\d/,
  errors: /\berror/,
  passed: /\b(?:pass|succe)/,
  other: /\b(?:suite|file|assert|step|feature|issue)/,
  total: /\b(?:test|spec|check|case|scenario|example|total)/,
}) as [keyof Counted, RegExp][]

type Counted = Partial<Record<'skipped' | 'failed' | 'errors' | 'passed' | 'other' | 'total', number>>

const COMMON_WORD =
  /^(?:skip|pending|ignored|todo|omission|disabled|undefined|(?:un)?expected|known|fail|error|pass|succe|suite|file|assert|step|feature|test|spec|check|case|scenario|example|total|warn|notif|exec|complete|contain|match|cancel|result|status|summary|issue|finish|time|duration|elapsed|defined|available|select|collect|discover|(?:ok|done|all|ran|run|running|found|with|in|of|from|to|and|after|is|was|were|there|number|s)$)/
/** Times, dates, percentages, names, Dart's `+3 -1` and prove's timings. */
const NO_COUNT =
  /\d[\d.]* ?(?:%|(?:m?s|secs?|seconds?)\b)|\d+[-:.]\d[\d:.-]*|'[^']*'|"[^"]*"|[-+~]\d+|\d+ wallclock.*|\w*(?:_|[a-z]\d)\w*/g
/** A test's name after its result, the heading of `ls -l`, a printed object, a request, and a retry. */
const NO_SUMMARY =
  /^\s*[✓✔√] (?!Test run )|^\W*(?:pass(?:ed)?|ok|run)\b\W+[a-z][^,]*$|^ *ok \d|^total \d+$|^\s*\{|^ +\w+: \d+,$|\b(?:get|post|put|patch|delete) \/|\bretrying\b/i
/** Tells a runner's counts from an application's, such as `10 succeeded, 3 failed`. */
const OF_TESTS =
  /\b(?:(?:test|spec|check|case|scenario|example|assertion)s|success(?:es)?|pass(?:e[ds]|ing)?)\b|\bok:|\d (?:failed )?(?:test|spec|check|case|scenario|example)\b/i
/** A count and nothing else. */
const BARE = /^\W*(?:\d+ \w+|\w+\W+\d+)\W*$/
/** As in `shop: …` or `[info] …`. */
const LABEL = /^\W*([\w.-]+)[:\]]/
/** Tells `Failures: 2` and `Passed 3 Failed 2 in 1s` from `Tests: 3 passed 2 failed`. */
const WORD_FIRST = /\d\W*$|\d\D*[:=] *\d|^\W*(?:pass|fail)\w* +\d/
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

/** The line that states failures, if one does, and the most tests that any count says ran. */
export function readCommonWords(text: string, hasKnownRun: boolean): { failure?: string; ran?: number } {
  const lines = text.trimEnd().split('\n')
  const summaries = lines.flatMap((line, index) => {
    const counts = countsIn(line)
    const size = Object.keys(counts).length
    return size > (index < lines.length - CLOSING_LINES ? 1 : 0) ? { line, index, size, ...counts } : []
  })
  const last = summaries.at(-1)
  const failing = summaries.findLast(({ line, index, size, failed, errors }) => {
    // By itself, `Error: 404` is no count.
    if (!failed) return errors && (size > 1 || /(?:^|[:\]]) *\d+ error/i.test(line)) && isAboutTests(lines, index)
    return isAboutTests(lines, index) || (!hasKnownRun && (index === last?.index || BARE.test(line)))
  })
  // As in `3/5 tests passed`. Earlier lines of that kind are progress.
  const isShort = last && /(\d+) ?(?:\/|(?:out )?of) ?(?!\1\b)\d+ (?:\w+ )?passed\W*$/.test(last.line)
  const passes = summaries.flatMap(({ passed }) => passed ?? [])
  const totals = summaries.flatMap(({ total, skipped = 0 }) => (total === undefined ? [] : total - skipped))
  const ran = passes.length > 0 ? passes : totals
  const failure = (failing?.line ?? (isShort ? last.line : UVU_FAILED.exec(text)?.[0]))?.trim().replace(/\s+/g, ' ')
  return { failure, ran: ran.length > 0 ? ran.reduce((most, tests) => Math.max(most, tests)) : undefined }
}

/** Whether a line speaks of tests, or belongs with a nearby count of them that has the same label. */
function isAboutTests(lines: string[], index: number): boolean {
  const own = lines[index] ?? ''
  const above = lines.slice(Math.max(0, index - 3), index)
  const below = BARE.test(own.replace(labelOf(own), '')) ? lines.slice(index + 1, index + 3) : []
  // A summary ends with its duration.
  const near = [...above.slice(above.findLastIndex((line) => /^\W*(?:duration|time)\b/i.test(line)) + 1), ...below]
  const countsTests = (line: string): boolean => /\d/.test(line) && OF_TESTS.test(line)
  return OF_TESTS.test(own) || near.some((line) => countsTests(line) && labelOf(line) === labelOf(own))
}

/** The `Tests` of `Tests: 3` is no label. */
function labelOf(line: string): string {
  const [, label = ''] = LABEL.exec(line) ?? []
  return COMMON_WORD.test(label.toLowerCase()) ? '' : label
}

/** A line has counts only if two thirds of its words are common ones, apart from its label. */
function countsIn(line: string): Counted {
  if (line.length > 200 || !/fail|error|pass|succe|test|spec|check|case|scenario|example|total/i.test(line)) return {}
  if (NO_SUMMARY.test(line)) return {}
  const plain = line
    .toLowerCase()
    .replace(NO_COUNT, '')
    .replace(/\b(?:no|none|without)\b|\bno(?=tests)/g, '0 ')
    .replace(/(?<=\d) ?(?:\/|(?:out )?of) ?\d+/g, '')
  const words = plain.replace(LABEL, '').match(/[a-z]+/g) ?? []
  if (words.filter((word) => !COMMON_WORD.test(word)).length * 3 > words.length) return {}
  if (!/\d/.test(plain)) return /\b(?:tests?|result:|status:) fail(?:ed|ure)?\W*$/.test(plain) ? { failed: 1 } : {}
  const counts: Counted = {}
  for (const part of plain.split(/[,;|/()]/)) {
    for (const [pair] of part.matchAll(WORD_FIRST.test(part) ? /\D+\d+/g : /\b\d+ \D+/g)) {
      const [kind] = KINDS.find(([, pattern]) => pattern.test(pair)) ?? []
      if (kind) counts[kind] ||= Number(pair.replace(/\D/g, ''))
    }
  }
  return counts
}
