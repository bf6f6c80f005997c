import { blocks, count, emptyRuns, marks, type Format } from './format.ts'

const SUMMARY = /^\d+% tests passed(?:, (\d+) tests? failed)? out of (\d+)$/gm
const RESULT =
  /^ *\d+\/\d+ Test +#\d+: (.+?) \.*(?: +Passed|\*\*\*(.+?)|(Subprocess \w+)\*\*\*Exception:) +[\d.]+ sec$/gm

export const ctest: Format = {
  name: 'ctest',
  program: 'ctest',
  signs: ['Test project ', ' Test #', ' Test  ', '% tests passed', 'No tests were found!!!'],
  runsOthers: true,
  *read(text) {
    yield* marks(text, /^Test project \//gm, 'start')
    for (const { at, end, groups, body } of blocks(text, RESULT, /^ +Start +\d+: |^\d+% tests passed/m)) {
      const [name = '', outcome = groups[2]] = groups
      if (!outcome || /^Skipped|Disabled/.test(outcome)) continue
      const message = body ? `${outcome}\n${body}` : `${outcome}. To see its output, add --output-on-failure`
      yield { kind: 'failure', at, end, name, body: message.replace(/^Failed *\n/, '') }
    }
    for (const { at, groups, body } of blocks(text, SUMMARY, /^Test project /m)) {
      const [failed = 0, total = 0] = groups.map((number) => Number(number ?? 0))
      const listed = (outcome: string): number => count(body.replace(/^\s+\d+ - .+ \((\w+)\)$/gm, '1 $1'), outcome)
      // Skipped tests count as passed in the total, and disabled ones don't count.
      const counts = { passed: total - failed - listed('Skipped'), failed, skipped: listed('Skipped|Disabled') }
      yield { kind: 'summary', at, announced: true, counts }
    }
    yield* emptyRuns(text, /^No tests were found!!!$/gm)
  },
}
