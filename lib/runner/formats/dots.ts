import type { Format } from './format.ts'

/** A mark for each test, then perhaps what the next one printed. A path, a file's name or an ellipsis is neither. */
const MARKS =
  /^([*?]*\.[.*?]*[.FE*?sSx]*|[FE][.FE*?]*(?=$|[[{])|[FE]+\.[.FE*?]*|F{2,}(?!MPEG))(?![.a-z/ ])(?!.* \| ).*$/gm

/** The line of dots that many runners print. It doesn't tell whose it is. */
export const dots: Format = {
  name: 'A test runner',
  signs: ['\n.', '\n*.', '\nF', '\nE\n', '\nE.', '\nEE', '\nEF'],
  *read(text) {
    for (const { index: at, 0: line, 1: marks = '' } of text.matchAll(MARKS)) {
      yield { kind: 'possible-progress', at }
      // Letters with no dot among them may be anything that a test printed, such as a grade or a byte.
      if (/[FE]/.test(marks) && marks.includes('.') && line === marks) yield { kind: 'trouble', at }
    }
  },
}
