// What a line of any program's output looks like, whatever the language.

const ERROR_WORDS =
  /(?:Error|Exception)(?: \[\w+\])?(?:: |$)|\berror(?:\[\w+\]| [A-Z]+\d+)?: |^panic: |panicked at |FATAL|Segmentation fault|out of memory|: (?:command )?not found|\(\w+Error\)|overflowed|^Traceback /

/** States why something failed. */
export const CAUSE: RegExp = new RegExp(`${ERROR_WORDS.source}|[Ff]atal|threshold|minimum coverage`, 'm')

/** The lines of an error's trace and details, as opposed to whatever was printed next. */
export const DETAIL: RegExp =
  /^(?:\s|[-+>] |\d+ +\||Require stack:|Caused by|Traceback |goroutine |\S+:\d+(?:$|:in )|\S+\(.*\)$|#\d+ )/

/** May tell of a failure. Every `CAUSE` matches too. */
export const SUSPECT: RegExp = new RegExp(
  String.raw`${CAUSE.source}|ERR|FAIL|[Ee]rror|[Ff]ail(?:ed|ure)|[Cc]annot |not ok |[✖✗✘×⨯]|[Ll]eak|refused|denied|[Tt]imed out|Assertion|^ *\d+\) `,
  'm',
)

/** Passing tests, and package managers' talk. */
export const ROUTINE: RegExp =
  /^\s*(?:[✓✔√] |ok \d|PASS |\(pass\) |--- PASS|=== RUN|test .* \.\.\. ok$|# Subtest|duration_ms|(?:---|\.\.\.)$|std(?:out|err) \| |console\.\w+$|npm (?:ERR!|error) (?:code|path|command|workspace|location|Lifecycle|A complete))/

/** A path inside a library or a language's runtime. */
export const LIBRARY_PATH: RegExp =
  /node_modules\/|\bnode:|\bext:|^internal\/|<frozen |<internal:|-packages\/|\/python[\d.]+\/|\/gems\/|\/lib\/ruby\/|^\/usr\/(?:local\/)?bin\/|\/rustc\/|\/src\/(?:runtime|testing|time|reflect|sync)\/(?!\S*\.[cm]?[jt]s)|\/pkg\/mod\/|_testmain\.go|(?:^|\/)vendor\/|\/share\/php\//

/** The JVM and .NET name a frame's package, not its path. */
const LIBRARY_PACKAGE =
  /^\s*at (?:\S*\/)?(?:java|jdk|sun|com\.sun|kotlin|junit|worker|org\.(?:junit|opentest4j|hamcrest|assertj|testng|gradle|apache\.maven|springframework)|System|Microsoft|Xunit|NUnit|InvokeStub_\w+)\./
const FRAME = /^\s*(?:at|❯|from|File|#) /

export function isLibraryFrame(line: string): boolean {
  return FRAME.test(line) && (LIBRARY_PATH.test(line) || LIBRARY_PACKAGE.test(line))
}

/** A frame of a trace in JavaScript, the JVM, Python, Ruby, Go or PHP, or the line that opens one. */
const TRACE_LINE =
  /^(?:\s+at \S.*(?:\)|:\d+|:line \d+|\])(?: \{)?,?$|\s+File ".*", line \d|Traceback \(|\s*(?:from |\S+ \([\d.]+\) )?\S+:\d+:in |goroutine \d+ \[|\t\S+\.(?:go|s):\d|#\d+ \S+\(\d+\): )/
/** Rails' names for gems, Go's standard library, and JavaScript's built-in functions. */
const LIBRARY_PLACE =
  /^\s*\S+ \([\d.]+\) |\/(?:go[\w.@-]*|libexec)\/src\/[a-z\d]+\/|\((?:<anonymous>|index \d+|native)\)|^goroutine /

export function isTraceLine(line: string): boolean {
  return TRACE_LINE.test(line)
}

export function isLibraryTraceLine(line: string): boolean {
  return isLibraryFrame(line) || LIBRARY_PATH.test(line.trimStart()) || LIBRARY_PLACE.test(line)
}

const REQUEST =
  /(?:\b(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) +"?(?:\/|http)\S*(?: HTTP\/[\d.]+"?)?(?: (?:-+>?|→))? +|^Completed |\bstatus=)([1-5]\d\d)\b(?! ?ms)|\| ([1-5]\d\d) \|/
/** The first level that a line names is its own. */
const LEVEL =
  /\b(?:(ERROR|FATAL|CRITICAL|PANIC|SEVERE|ERR)|INFO|DEBUG|TRACE|LOG|NOTICE|WARN(?:ING)?)\b|(?:\blevel=|\[|^)(?:(error|fatal|crit|emerg)|info|debug|warn(?:ing)?)(?:\]|:|(?<==\w+)\b)/
const SERVER_ERROR_WORDS = new RegExp(
  String.raw`${ERROR_WORDS.source}|^[\w:]+(?:Error|Exception|::\w+) \(|[Ff]atal error|panic serving|^\s*[✖✘⨯] |\b[Ff]ailed(?: to |: (?!0))|app crashed|[Uu]n(?:handled|caught) ?(?:[Rr]ejection|[Ee]xception)|\bE(?:CONNREFUSED|ADDRINUSE)\b`,
)

/** The status in a line of a request log. */
export function statusIn(line: string): string | undefined {
  const [, status, inTable] = REQUEST.exec(line) ?? []
  return status ?? inTable
}

export function isServerError(status: string = ''): boolean {
  return /^5\d\d$/.test(status)
}

/** Whether a line of a server's log is an error. That is stricter than `SUSPECT`, since nothing is known to have failed. */
export function statesError(line: string): boolean {
  const level = LEVEL.exec(line)
  if (level?.[1] ?? level?.[2]) return true
  const status = statusIn(line)
  if (status) return isServerError(status)
  return !level && SERVER_ERROR_WORDS.test(line) && !/\berror: (?:null|undefined|nil|false|None)\b/.test(line)
}

/** Lines that differ only in their numbers have one shape. */
export function shapeOf(line: string): string {
  return line
    .slice(0, 200)
    .replace(/\b(?=[a-f]*\d)[\da-f]{4,}\b|\d+/g, '0')
    .replace(/^[.FES*]+(?=[^a-z])/, '')
    .trim()
}
