const THINGS = String.raw`(?:tests?|specs?|checks?|cases?|scenarios?|examples?|assertions?|pass(?:ed|ing|es)?|success\w*|succeeded|ok)`

/** A line with which some runner that harness doesn't know may end, such as `12 checks, all good` or `OK`. */
export const CLOSING: RegExp = new RegExp(
  String.raw`(?<![\w.])\d+ ${THINGS}\b|\b${THINGS}"?[:=] ?"?\d|^[^\w\n]*(?:ok|done|passed|success\w*|all \w+|result: pass)\b(?! \d)|\[100%\]$`,
  'gim',
)
