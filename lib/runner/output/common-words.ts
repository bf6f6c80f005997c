import type { Stretch } from './unclaimed.ts'

// The summaries of runners that harness has no format for, which nearly all use the same few words.

/** What the words beside a number make it a count of. The first that matches decides. */
const KINDS = Object.entries({
  skipped: /\b(?:skip|pending|ignored|todo|omission|disabled|undefined|(?<!as )expected|known)/,
  failed: /^\d.*\bfail(?!s)|\bfail\w*(?: \w+s)?\W*\d|^\d+ unexpected *$/,
  errors: /\berror/,
  passed: /\b(?:pass|succe|as expected)|^ok: +\d+$/,
  other: /\b(?:suite|file|assert|step|feature|issue)/,
  total: /\b(?:test|spec|check|case|scenario|example|total)/,
}) as [keyof Counted, RegExp][]

type Counted = Partial<Record<'skipped' | 'failed' | 'errors' | 'passed' | 'other' | 'total', number>>

const COMMON_WORD =
  /^(?:skip|pending|ignored|todo|omission|disabled|undefined|(?:un)?expected|known|fail|error|pass|succe|suite|file|assert|step|feature|test|spec|check|case|scenario|example|total|warn|notif|exec|complete|contain|match|cancel|result|status|summary|issue|finish|time|duration|elapsed|defined|available|select|collect|discover|detect|module|(?:ok|done|all|ran|run|running|found|with|in|of|from|to|and|after|is|are|has|was|were|there|number|s)$)/
/** Times, dates, percentages, names, signed numbers, prove's timings and Swift's suites. */
const NO_COUNT =
  /\(\d[\d.]*%\) |\d[\d.]* ?(?:%|(?:m?s|secs?|seconds?)\b)|\d+[-:.]\d[\d:.-]*|'[^']*'|"[^"]*"|[-+~]\d+|\d+ wallclock.*| in \d+ suites?|\w*(?:_|[a-z]\d)\w*/g
/** A test's name after its result, the heading of `ls -l`, a printed object, a request, its status, and a retry. */
const NO_SUMMARY =
  /^\s*[✓✔√] (?!Test run )|^\W*(?:pass(?:ed)?|ok|run)\b\W+[a-z][^,]*$|^ *ok \d|^total \d+$|^\s*\{|^ +\w+: \d+,$|\b(?:get|post|put|patch|delete) \/|^\D*failed: [45]\d\d$|\bretrying\b/i
/** Tells a runner's counts from an application's, such as `10 succeeded, 3 failed`. */
const OF_TESTS =
  /\b(?:(?:test|spec|check|case|scenario|example|assertion)s|success(?:es)?|pass(?:e[ds]|ing)?)\b|\bok:|\btest module\b|\d (?:failed )?(?:test|spec|check|case|scenario|example)\b/i
/** An application may count its checks, or what passed, but hardly these. */
const ONLY_OF_TESTS = /\b(?:test|spec|scenario|example|assertion)s?\b|\btotal \d+, failed/i
/** A time of day or a log level. */
const LOGGED = /^.{0,30}?\b\d\d:\d\d:\d\d|^\W*(?:trace|debug|info|notice|warn(?:ing)?|error)\b(?! +\d|\W+\d+$| +\])/i
/** A count of failures with nothing else on its line, but perhaps the name of what was tested. */
const BARE = /^(?:[\w./@-]+: |\[[\w./@-]+\] )?\W*(?:\d+ \w+|\w+\W+\d+|Result: FAIL\w*)\W*$/
/** As in `shop: …` or `[info] …`. */
const LABEL = /^\W*([\w.-]+)[:\]]/
/** Tells `Failures: 2` and `Passed 3 Failed 2 in 1s` from `Tests: 3 passed 2 failed`. */
const WORD_FIRST = /\d\W*$|\d\D*[:=] *\d|^\W*(?:pass|fail)\w* +\d/
/** uvu counts no failures, and leaves its skipped tests out of its total. sbt counts none when a suite crashes. */
const UNCOUNTED_FAILURE = /^ {2}Total: +(\d+)\n {2}Passed: +(?!\1$)\d+$|^\[error\] .* Tests unsuccessful$/m
const THOUSANDS = /(?<=\b\d{1,3}),(?=\d{3}\b)/g
/** A share with `passed` just before or after it. `Test 1 of 3 passed` is progress. */
const SHARE =
  /(^\W*passed:? +)?(?<!\btest )\b(\d+) ?(?:\/|(?:out )?of) ?(\d+)((?: \(\d+%\))?(?: \w+)? (?:passed|successful))?/i
/** One test's result, before its name. */
const RESULT = /^ *(?:\[ *(?:pass|fail|PASS|FAIL)(?:ed|ED)? *\]|(?:PASS|FAIL)(?:ED)?:?) +\S/
/** How far from the end a summary with only one count may be. */
export const CLOSING_LINES = 20

const THINGS = String.raw`(?:tests?|specs?|checks?|cases?|scenarios?|examples?|assertions?|pass(?:ed|ing|es)?|success\w*|succeeded|ok)`

/** A line with which such a runner may end, such as `12 checks, all good` or `OK`. */
export const CLOSING: RegExp = new RegExp(
  String.raw`(?<![\w.])\d+ ${THINGS}\b|\b${THINGS}"?[:=] ?"?\d|^[^\w\n]*(?:ok|done|passed|success\w*|all \w+|result: pass)\b(?! \d)|\[100%\]$`,
  'gim',
)

/** What is known of the run, apart from this text. */
interface Setting {
  hasKnownRun?: boolean
  /** The command is a runner whose exit code counts, so what comes before its summary is its tests' output. */
  isOneRun?: boolean
  /** The command may ignore a program's exit code, so a later summary may be another program's. */
  ignoresCodes?: boolean
}

type Summary = Counted & { line: string; size: number; isOfTests: boolean }

/** The line that states failures, if one does, and the most tests that any count says ran. */
export function readCommonWords(stretches: Stretch[], setting: Setting = {}): { failure?: string; ran?: number } {
  const read = stretches.map((stretch) => {
    const summaries = summariesIn(stretch, setting)
    const isSummed = setting.hasKnownRun || summaries.some(({ failed, passed }) => (failed ?? passed) !== undefined)
    const failure =
      failureIn(summaries, setting) ??
      UNCOUNTED_FAILURE.exec(stretch.lines.join('\n'))?.[0] ??
      (isSummed ? undefined : failedResultIn(stretch.lines))
    // Beside a known runner, a count may be of tasks or packages.
    return { failure, ran: testsRunIn(summaries.filter(({ isOfTests }) => isOfTests || !setting.hasKnownRun)) }
  })
  const ran = read.flatMap((one) => one.ran)
  return {
    failure: read
      .findLast(({ failure }) => failure)
      ?.failure?.trim()
      .replace(/\s+/g, ' '),
    ran: ran.length > 0 ? ran.reduce((most, tests) => Math.max(most, tests)) : undefined,
  }
}

function summariesIn({ lines: all, mayBeLate }: Stretch, { hasKnownRun, ignoresCodes }: Setting): Summary[] {
  const lines = all.filter(Boolean).map((line, index, rest) => asCounts(line, rest[index - 1], rest[index - 2]))
  return lines.flatMap((line, index) => {
    const counts = countsIn(line)
    const size = Object.keys(counts).length
    if (size === 0) return []
    const isNamed = labelOf(line) !== ''
    const mayBeLogged = LOGGED.test(line) || (mayBeLate && !ignoresCodes && isNamed && !BARE.test(line))
    if (mayBeLogged && !isAboutTests(lines, index, ONLY_OF_TESTS)) return []
    const isOfTests = isAboutTests(lines, index, OF_TESTS)
    const isNearEnd = index >= lines.length - CLOSING_LINES
    const isWhole =
      size > 1 ||
      isNearEnd ||
      ((counts.failed || counts.errors) && (isOfTests || ((isNamed || hasKnownRun) && BARE.test(line))))
    return isWhole ? { line, size, isOfTests, ...counts } : []
  })
}

/** Julia's summary is a table, which has a column only for what there is. CUnit's has its tests in the second row. */
function asCounts(line: string, above = '', aboveThat = ''): string {
  const [, heading] =
    /^Test Summary: +\|(.*?)(?: +Time)?$/.exec(above) ?? /^Run Summary: +Type +(.+)/.exec(aboveThat) ?? []
  if (!heading) return line
  const numbers = line.split('|').at(-1)?.match(/\d+/g) ?? []
  return `Tests ${heading
    .match(/\w+/g)
    ?.map((word, index) => `${word}: ${numbers[index] ?? 0}`)
    .join(', ')}`
}

/** A script that sums nothing up may still list its results, as `[pass] adds` and `[fail] totals`. */
function failedResultIn(lines: string[]): string | undefined {
  const marked = lines.filter((line) => RESULT.test(line))
  return marked.some((line) => /^\W*p/i.test(line)) ? marked.find((line) => /^\W*f/i.test(line)) : undefined
}

function failureIn(summaries: Summary[], { hasKnownRun, isOneRun, ignoresCodes }: Setting): string | undefined {
  const lastOfTests = summaries.findLastIndex(({ isOfTests }) => isOfTests)
  const failing = summaries.findLast(({ line, size, failed, errors, isOfTests }, index) => {
    const later = summaries.slice(index + 1, index + 50)
    if (isOneRun && (!isOfTests || index < lastOfTests)) return false
    // By itself, `Error: 404` is no count.
    if (!failed && !(errors && (size > 1 || /(?:^|[:\]]) *\d+ error/i.test(line)))) return false
    if (isOfTests) return true
    // A linter's or a form's tests print counts of errors, and only a known runner shows where their output ends.
    if (!failed) return hasKnownRun && ignoresCodes && labelOf(line) && BARE.test(line)
    if (!BARE.test(line)) return !hasKnownRun && lastOfTests < 0 && later.length === 0
    // `import: 3 failed` above `12 tests passed` is an application's. Above `shop: 12 passed`, it is one of a list.
    return !labelOf(line) || ignoresCodes || later.every((one) => !one.isOfTests || labelOf(one.line))
  })
  return failing?.line ?? shortOfTotal(summaries)
}

/** As in `3/5 tests passed` or `Passed 3 of 5`, with the rest not skipped. Earlier lines of that kind are progress. */
function shortOfTotal(summaries: Summary[]): string | undefined {
  const { line = '' } = summaries.at(-1) ?? {}
  const [, before, passed, total, after] = SHARE.exec(line.replace(THOUSANDS, '')) ?? []
  const skipped = summaries.findLast((summary) => summary.skipped)?.skipped ?? 0
  return (before ?? after) && Number(passed) + skipped < Number(total) ? line : undefined
}

/** A total by itself may include skipped tests that another line counts. */
function testsRunIn(summaries: Summary[]): number[] {
  const ran = ({ passed, total, skipped = 0 }: Summary): number[] | number =>
    passed ?? (total === undefined ? [] : total - skipped)
  const sure = summaries.filter(({ passed, failed }) => passed !== undefined || failed !== undefined).flatMap(ran)
  return sure.length > 0 ? sure : summaries.flatMap(ran)
}

/** Whether a line speaks of tests in these words, or only counts, and belongs with a nearby count of them that has the same label. */
function isAboutTests(lines: string[], index: number, words: RegExp): boolean {
  const own = lines[index] ?? ''
  if (words.test(own)) return true
  const isBare = BARE.test(own)
  if (
    !isBare &&
    !own
      .toLowerCase()
      .match(/[a-z]+/g)
      ?.every((word) => COMMON_WORD.test(word))
  )
    return false
  const above = lines.slice(Math.max(0, index - 3), index)
  // A summary ends with its duration.
  const since = above.findLastIndex((line) => /^\W*(?:duration|time)\b/i.test(line)) + 1
  const isAlike = (line: string): boolean => labelOf(line) === labelOf(own) && LOGGED.test(line) === LOGGED.test(own)
  // A line of several counts goes on from `Ran 2 tests`, and not from `2 tests passed`.
  const near = isBare
    ? [...above.slice(since), ...lines.slice(index + 1, index + 3)]
    : above.slice(since).filter((line) => !/passed/i.test(line))
  return near.some((line) => /\d/.test(line) && words.test(line) && isAlike(line))
}

/** The `Tests` of `Tests: 3` is no label. */
function labelOf(line: string): string {
  const [, label = ''] = LABEL.exec(line) ?? []
  return COMMON_WORD.test(label.toLowerCase()) ? '' : label
}

/** A line has counts only if two thirds of its words are common ones, apart from its label. */
function countsIn(line: string): Counted {
  if (line.length > 200 || !/fail|error|pass|succe|test|spec|check|case|scenario|example|total|^ok: {2}/i.test(line))
    return {}
  if (NO_SUMMARY.test(line)) return {}
  const plain = line
    .toLowerCase()
    .replace(THOUSANDS, '')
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
