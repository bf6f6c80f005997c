// What a line of any program's output looks like, whatever the language.

/** States why something failed. */
export const CAUSE: RegExp =
  /(?:Error|Exception)(?: \[\w+\])?(?:: |$)|\berror(?:\[\w+\]| [A-Z]+\d+)?: |^panic: |panicked at |[Ff]atal|FATAL|Segmentation fault|out of memory|: (?:command )?not found|\(\w+Error\)|threshold|minimum coverage|overflowed|^Traceback /m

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
  /node_modules\/|\bnode:|\bext:|^internal\/|<frozen |<internal:|-packages\/|\/python[\d.]+\/|\/gems\/|\/lib\/ruby\/|^\/usr\/(?:local\/)?bin\/|\/rustc\/|\/src\/(?:runtime|testing|time|reflect|sync)\/|\/pkg\/mod\/|_testmain\.go|(?:^|\/)vendor\/|\/share\/php\//

/** The JVM and .NET name a frame's package, not its path. */
const LIBRARY_PACKAGE =
  /^\s*at (?:\S*\/)?(?:java|jdk|sun|com\.sun|kotlin|junit|worker|org\.(?:junit|opentest4j|hamcrest|assertj|testng|gradle|apache\.maven|springframework)|System|Microsoft|Xunit|NUnit|InvokeStub_\w+)\./
const FRAME = /^\s*(?:at|❯|from|File|#) /

export function isLibraryFrame(line: string): boolean {
  return FRAME.test(line) && (LIBRARY_PATH.test(line) || LIBRARY_PACKAGE.test(line))
}

/** Lines that differ only in their numbers have one shape. */
export function shapeOf(line: string): string {
  return line
    .slice(0, 200)
    .replace(/\b(?=[a-f]*\d)[\da-f]{4,}\b|\d+/g, '0')
    .replace(/^[.FES*]+(?=[^a-z])/, '')
    .trim()
}
