import type { Dialect } from '../steps/statements.ts'

const WITH_ESCAPES = /e'(?:[^'\\]+|\\.?|'')*'?/isy

export const DIALECT: Dialect = {
  tokens: {
    '\\': ['meta', /[^\n]*\n?/y],
    $: ['body', /(\$(?:[A-Za-z_\x80-\uffff][\w\x80-\uffff]*)?\$).*?(?:\1|$)/sy],
    E: ['string', WITH_ESCAPES],
    e: ['string', WITH_ESCAPES],
  },
  nestsComments: true,
  opensBody: /^create (or replace )?(function|procedure) .*\bbegin atomic$/,
  rows: { after: /^copy .*\bfrom stdin$/, until: /(?<=\n)\\\.\r?(\n|$)/g },
}
