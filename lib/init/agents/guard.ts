import { basename } from 'node:path'
import { simpleCommands } from '../../process/shell-text.ts'

/** Words that only run the command after them. */
const WRAPPER = new RegExp(
  `^(?:${[
    String.raw`\w+=\S*|-\S*|[{!]|if|then|else|do|while|until|env|time|exec|nohup|nice|timeout(?: -\S+)* \S+`,
    String.raw`npx|bunx|node|(?:npm|pnpm|yarn|bundle) (?:exec|dlx)|(?:uv|poetry|pipenv) run|python[\d.]*|harness(?: -C ?\S+)? exec(?: --needs \S+)*`,
  ].join('|')}) `,
)

/** Each is followed by a package or its folder. */
const PACKAGE_CHOICE = '(?:--filter|-F|--workspace|-w|workspace|--prefix|--dir|--cwd|-C)'

const TEST_COMMAND = new RegExp(
  `^(?:${[
    String.raw`(?:npm|pnpm|yarn|bun|(?:(?:pnpm|yarn|bun) )?turbo)(?: ${PACKAGE_CHOICE} \S+| -\S+| run)* (?:test(?::\S+)?|t)`,
    String.raw`(?:(?:pnpm|yarn|bun) )?(?:vitest|jest|mocha|playwright test)(?! (?:list|init)\b)`,
    String.raw`node(?: -\S+)* --test|pytest|unittest|rspec|(?:manage\.py|rails|rake|go|cargo|mix) test(?::\S+)?`,
  ].join('|')})(?: |$)`,
)

const HARNESS = String.raw`^(?:(?:pnpm|yarn|bun) )?(?:worktree-)?harness(?:@\S+)?(?: -C ?\S+)? `
const APPROVE = new RegExp(`${HARNESS}approve(?: |$)`)
const OUTSIDE_SANDBOX = new RegExp(`${HARNESS}init(?: \\S+)* --outside-sandbox(?: |$)`)
const HARMLESS = /^(--help|-h|--version|--check|--list|--listTests|--collect-only)$/

/** What an agent's shell line does that it shouldn't. It steers an agent that means well, and is no sandbox. */
export function offenceIn(line: string): 'approve' | 'outside-sandbox' | 'raw-test' | undefined {
  const offences = simpleCommands(line).map(({ words }) => {
    const shell = words.findIndex(
      (word, index) => /^-\w*c$/.test(word) && /^(ba|z|da)?sh$/.test(basename(words[index - 1] ?? '')),
    )
    if (shell > 0) return offenceIn(words[shell + 1] ?? '')
    if (words.some((word) => HARMLESS.test(word))) return undefined
    return offenceOf(words.map((word) => (/^\w+=/.test(word) ? 'NAME=' : basename(word).replace(/\s/g, '_'))).join(' '))
  })
  return offences.find((offence) => offence && offence !== 'raw-test') ?? offences.find(Boolean)
}

function offenceOf(command: string): ReturnType<typeof offenceIn> {
  if (APPROVE.test(command)) return 'approve'
  if (OUTSIDE_SANDBOX.test(command)) return 'outside-sandbox'
  if (TEST_COMMAND.test(command)) return 'raw-test'
  return WRAPPER.test(command) ? offenceOf(command.replace(WRAPPER, '')) : undefined
}
