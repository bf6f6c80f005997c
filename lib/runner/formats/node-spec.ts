import type { Counts } from '../verdict.ts'
import { above, blocks, isWithin, marks, upTo, type Format } from './format.ts'

const SUMMARY = /^(ℹ tests \d+(?:\nℹ \w+ [\d.]+){3,})$/gm
/** A name may have several lines. */
const FAILURE =
  /^(?:test at (.+)\n)?✖ ((?:.+\n(?![✖ℹ]|test at )){0,9}?.+?(?= \([\d.]+ms\))|.+?)(?: \([\d.]+ms\))?( # .*)?$/gm
/** The first line after the list of failures. */
const AFTER_LIST = /^(?!✖ |test at |ℹ |⚠ | |(?:[^✖✔▶ℹ\n].*\n){0,8}[^✖✔▶ℹ \n].* \([\d.]+ms\)\n )./m
const RESULT = /^ *[✔✖▶﹣⚠] |^> /
/** An assertion's own properties, which repeat its message. */
const ASSERTION_FIELDS = / \{\n +generatedMessage: true,[^]*/

/** node:test's `spec` reporter. It lists the failures after the summary. */
export const nodeSpec: Format = {
  name: 'node:test',
  program: 'node(?: \\S+)*? --test',
  signs: ['ℹ tests ', '✖ ', '✔ '],
  *read(text) {
    const summaries = blocks(text, SUMMARY, AFTER_LIST)
    yield* marks(text, /^ *✔ .+ \(\d+\.\d+ms\)$/gm, 'progress')
    for (const { index: at, 1: name = '' } of text.matchAll(/^ *✖ (.+) \([\d.]+ms\)$/gm)) {
      if (isWithin(summaries, at)) continue
      yield { kind: 'progress', at }
      yield { kind: 'trouble', at }
      // A file that crashed has nothing but its output to show, indented stack and all.
      const boundary = /\.[cm]?[jt]sx?$/.test(name) ? RESULT : new RegExp(`${RESULT.source}|^ `)
      yield { kind: 'output', at, name, body: above(text, at, boundary) }
    }
    for (const { at, groups, body } of summaries) {
      const [, listed = ''] = body.split('✖ failing tests:\n')
      for (const failure of blocks(upTo(listed, /^ℹ /m), FAILURE, /^\S/m)) {
        const [place, name = '', todo] = failure.groups
        if (todo) continue
        const details = failure.body.replace(ASSERTION_FIELDS, '')
        yield { kind: 'failure', at, name: name.replace(/\s*\n\s*/g, ' '), place, body: details, fatal: true }
      }
      yield { kind: 'summary', at, counts: nodeCounts(groups[0] ?? '') }
    }
  },
}

/** From lines such as `pass 50`, which both of node:test's reporters print. */
export function nodeCounts(lines: string): Partial<Counts> {
  const stated = (word: string): number => Number(new RegExp(` ${word} +(\\d+)`).exec(lines)?.[1] ?? 0)
  const failed = stated('fail') + stated('cancelled')
  return { passed: stated('pass'), failed, skipped: stated('skip(?:ped)?') + stated('todo') }
}

/**
 * From Node 22, a file in which a filter matched nothing counts as one test that passed. Without a filter the same
 * line is a plain script that did pass, so this asks for the filter in the command or in npm's echo of it.
 */
export function filteredToNothing(command: string, lines: string[]): boolean {
  if (!/--test-(?:name-pattern|skip-pattern|only)\b/.test([command, ...lines.slice(0, 20)].join('\n'))) return false
  const passed = lines.flatMap((line) => /^ *(?:✔|ok \d+ -) (.+?)(?: \([\d.]+ms\))?$/.exec(line)?.[1] ?? [])
  return passed.length > 0 && passed.every((name) => /\.[cm]?[jt]s$/.test(name))
}
