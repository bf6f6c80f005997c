import { basename, relative } from 'node:path'
import { requireKnown } from '../../config/choose.ts'
import { HarnessError } from '../../errors/error.ts'
import { entriesOf } from '../../home/paths.ts'
import { mint, runHelper, runShell } from '../../manual/commands.ts'
import type { Session } from '../../manual/session.ts'
import { runtimeDirs } from '../../ownership/folders.ts'
import { composeServices } from '../../services/compose/model.ts'
import { loggedServices, LogReader } from '../../stack/logs.ts'
import { logPrinter } from '../log-text.ts'
import { answer, out, table } from '../print.ts'
import { withProgress } from '../progress.ts'
import { printStack } from '../stack-text.ts'
import type { Action } from './action.ts'
import { CONTAINER_ACTIONS } from './containers.ts'
import { wordsOf } from './words.ts'

const LOG_LINES = 50

const ACTIONS: Record<string, Action> = {
  status: {
    does: 'show the stack, and where the evidence goes',
    run(session) {
      printStack(session.underTest.stack.view, false)
      answer(`  ${out.dim('evidence in')} ${relative('.', session.evidence.dir)}`)
    },
  },
  reset: {
    takes: '[seed | --undo [stack]]',
    does: 'replace the whole stack and the browser context, or bring back an earlier stack',
    async run(session, rest) {
      const words = wordsOf(rest)
      const { number } = session.underTest
      await withProgress((progress) =>
        words[0] === '--undo'
          ? session.undo(words[1], progress)
          : session.reset(words.join(' ') || undefined, progress),
      )
      answer(out.dim(`Stack ${number} keeps its data. To bring it back, enter reset --undo ${number}`))
      await present(session)
    },
  },
  restart: {
    takes: '[service…]',
    does: 'start new processes on the same data',
    async run(session, rest) {
      await withProgress((progress) => session.restart(wordsOf(rest), progress))
      printStack(session.underTest.stack.view, false)
    },
  },
  logs: {
    takes: '[service…] [count]',
    does: `show the last ${LOG_LINES} lines of the logs, or as many as you say`,
    run({ underTest, evidence }, rest) {
      const words = wordsOf(rest)
      const count = /^\d+$/.test(words.at(-1) ?? '') ? Number(words.pop()) : LOG_LINES
      const { dir } = underTest.stack.link
      requireKnown('service', words, loggedServices(dir))
      const lines = new LogReader(dir, words).read(count).map((line) => ({ ...line, text: evidence.masked(line.text) }))
      return logPrinter(loggedServices(dir), false)(lines)
    },
  },
  credentials: {
    does: 'show the sign-in token, its link and the credential files',
    run(session) {
      const { token, plan } = session.underTest.stack
      const files = entriesOf(runtimeDirs(plan.dir, plan.project.mode).credentialDir)
      printToken(session, token, ...files.map((file) => [`file ${basename(file)}`, file]))
    },
  },
  mint: {
    takes: '[argument…]',
    does: "get a new token from the project's manual.mint",
    run: async (session, rest) => printToken(session, await mint(session, wordsOf(rest))),
  },
  helper: {
    takes: '[name] [argument…]',
    does: "run one of the project's manual.helpers, or list them",
    async run(session, rest) {
      const [name, ...args] = wordsOf(rest)
      if (name !== undefined) return runHelper(session, name, args)
      const helpers = Object.entries(session.project.manual.helpers)
      answer(...(helpers.length > 0 ? table(helpers, '  ') : ['The config has no manual.helpers']))
    },
  },
  exec: {
    takes: 'command',
    does: "run a shell command with the stack's variables",
    async run(session, rest) {
      if (!rest) throw new HarnessError({ code: 'usage', message: 'exec needs a command', hint: 'Try exec env' })
      await runShell(session, 'The command', rest.replace(/^-- /, ''))
    },
  },
  open: {
    takes: '[path]',
    does: "show a page of the stack, or the seed's entry",
    run: (session, rest) => session.open(rest || undefined),
  },
  screenshot: {
    takes: '[label]',
    does: 'save a picture of the newest tab',
    run: async (session, rest) => answer(relative('.', await session.screenshot(rest))),
  },
  ...CONTAINER_ACTIONS,
  help: {
    does: 'show this list',
    run(session) {
      const rows = Object.entries(actionsOf(session)).map(([name, { takes = '', does }]) => [
        `${name} ${out.dim(takes)}`,
        does,
      ])
      answer(...table(rows, '  '))
    },
  },
  quit: { does: 'save the evidence and end the session', run: ({ options }) => options.ending.abort() },
}

/** The prompt's commands. Those for containers are left out if the project has none. */
export function actionsOf({ project }: Session): Record<string, Action> {
  if (composeServices(project).length > 0) return ACTIONS
  return Object.fromEntries(Object.entries(ACTIONS).filter(([name]) => !(name in CONTAINER_ACTIONS)))
}

/** Does what one line says. Blank lines and `#` comments do nothing, but a comment is kept with the evidence. */
export async function perform(session: Session, typed: string): Promise<void> {
  const line = typed.trim()
  if (!line) return
  session.evidence.note('session.jsonl', { entered: line })
  if (line.startsWith('#')) return
  const [word = ''] = line.split(/\s/, 1)
  const name = word === 'exit' ? 'quit' : word
  requireKnown('command', [name], Object.keys(actionsOf(session)))
  await ACTIONS[name]?.run(session, line.slice(word.length).trim())
}

/** Shows a new stack, and its entry: in the browser, or else as a link. */
export async function present(session: Session): Promise<void> {
  printStack(session.underTest.stack.view, false)
  if (session.hasBrowser) return session.open()
  const entry = session.underTest.entry()
  if (entry) answer(`Open ${out.cyan(entry)}`)
}

function printToken({ underTest }: Session, token: string | undefined, ...more: string[][]): void {
  const rows = [['token', token ?? out.dim('none')], ...more]
  try {
    const link = underTest.entry(token)
    if (link) rows.push(['link', out.cyan(link)])
  } finally {
    // Print the new token even if the seed's entry address can't be built.
    answer(...table(rows, '  '))
  }
}
