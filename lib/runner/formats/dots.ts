import { marks, type Format } from './format.ts'

/** A mark for each test, then perhaps what the next one printed. A path, a file's name or an ellipsis is neither. */
const MARKS =
  /^([*?]*\.[.*?]*[.FE*?sSx]*|[FE][.FE*?]*(?=$|[[{])|[FE]+\.[.FE*?]*|F{2,}(?!MPEG))(?![.a-z/ ])(?!.* \| ).*$/gm
/** A row that is this long is nothing else, even if it begins with skipped tests or runs into a path. */
const LONG_ROW = /^(?=[sS]*\.[sS]*\.[sS]*\.)(?:[sS][.sS]{4,}|[.sS]{10,}\/)/gm
const CATCH2_RULE = '.'.repeat(79)

/** Progress that many runners print, and that doesn't tell whose it is: a line of dots. */
export const dots: Format = {
  name: 'A test runner',
  signs: ['\n.', '\n*.', '\ns.', '\nss', '\nS.', '\nSS', '\nF', '\nE\n', '\nE.', '\nEE', '\nEF'],
  *read(text) {
    yield* marks(text, LONG_ROW, 'possible-progress')
    for (const { index: at, 0: line, 1: row = '' } of text.matchAll(MARKS)) {
      if (line === CATCH2_RULE) continue
      yield { kind: 'possible-progress', at }
      // Letters with no dot among them may be anything that a test printed, such as a grade or a byte.
      if (/[FE]/.test(row) && row.includes('.') && line === row) yield { kind: 'trouble', at }
    }
  },
}

/** GoogleTest's progress, which cmocka and busted print too. Their summaries are in common words. */
export const googleTest: Format = {
  name: 'A test runner',
  signs: ['\n[ RUN  '],
  read: (text) => marks(text, /^\[ RUN {6}\] /gm, 'possible-progress'),
}
