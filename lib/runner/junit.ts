import { createReadStream, statSync } from 'node:fs'
import { relative } from 'node:path'
import sax from 'sax'
import { glob } from 'tinyglobby'
import { factsOf, HarnessError } from '../errors/error.ts'
import { detached } from '../errors/plain-text.ts'
import type { Report } from './formats/format.ts'
import type { Counts } from './verdict.ts'

export interface JUnitResults {
  counts: { [Key in keyof Counts]: number }
  reports: Report[]
}

export interface ReportSearch {
  globs: string[]
  cwd: string
  /** Folders whose reports are another worktree's. */
  outside: string[]
  /** Epoch milliseconds. An older file is an earlier run's. */
  since: number
}

interface TestCase {
  attributes: Record<string, string>
  /** The text of its elements, such as `failure` and `system-out`, by name. */
  parts: Map<string, string>
  message: string
}

/** Characters kept of one element's text, and of all the failures together. */
const MAX_TEXT = 50_000
const MAX_KEPT = 4e6

/** What the JUnit XML that a run wrote says, or nothing if it wrote none. */
export async function readReports({ globs, cwd, outside, since }: ReportSearch): Promise<JUnitResults | undefined> {
  const found = await glob(globs, { cwd, absolute: true, ignore: ['**/node_modules/**'] })
  const isOwn = (file: string): boolean => !outside.some((folder) => file.startsWith(`${folder}/`))
  const files = found.filter((file) => isOwn(file) && statSync(file).mtimeMs >= since)
  if (files.length === 0) return undefined
  const results: JUnitResults = { counts: { passed: 0, failed: 0, skipped: 0, flaky: 0, errors: 0 }, reports: [] }
  let kept = 0
  for (const file of files.toSorted()) {
    await readCases(file, cwd, (test) => {
      const outcome = outcomeOf(test)
      results.counts[outcome]++
      if (outcome !== 'failed' || kept > MAX_KEPT) return
      const report = detached(reportOf(test))
      kept += report.body.length + (report.output?.length ?? 0) + 200
      results.reports.push(report)
    })
  }
  return results
}

async function readCases(file: string, cwd: string, onCase: (test: TestCase) => void): Promise<void> {
  // A message is an attribute, and may hold a whole diff.
  Object.assign(sax, { MAX_BUFFER_LENGTH: Infinity })
  const parser = sax.parser(true)
  let isJUnit = false
  let test: TestCase | undefined
  let part = ''
  parser.onopentag = ({ name, attributes }) => {
    isJUnit ||= name === 'testsuites' || name === 'testsuite'
    const own = attributes as Record<string, string>
    if (name === 'testcase') test = { attributes: own, parts: new Map(), message: '' }
    else if (test) {
      test.parts.set((part = name), test.parts.get(name) ?? '')
      if (name === 'failure' || name === 'error') test.message ||= own.message ?? own.type ?? ''
    }
  }
  parser.ontext = parser.oncdata = (text) => {
    if (part) test?.parts.set(part, `${test.parts.get(part)}${text}`.slice(0, MAX_TEXT))
  }
  parser.onclosetag = (name) => {
    part = ''
    if (name !== 'testcase' || !test) return
    onCase(test)
    test = undefined
  }
  parser.onerror = (error) => {
    throw error
  }
  try {
    for await (const chunk of createReadStream(file, 'utf8')) parser.write(chunk)
    parser.close()
    if (!isJUnit) throw new Error('It has no testsuite element')
  } catch (error) {
    const [cause] = factsOf(error).message.split('\n')
    const message = `The report ${relative(cwd, file)} is not whole JUnit XML: ${cause}`
    const hint = 'Check that report names only JUnit XML, and that the runner ends'
    throw new HarnessError({ code: 'report', message, hint })
  }
}

function outcomeOf({ parts, attributes }: TestCase): 'passed' | 'failed' | 'skipped' | 'flaky' {
  if (parts.has('failure') || parts.has('error')) return 'failed'
  if (parts.has('skipped') || /^(?:notrun|disabled|skipped)$/.test(attributes.status ?? '')) return 'skipped'
  return parts.has('flakyFailure') || parts.has('flakyError') ? 'flaky' : 'passed'
}

function reportOf({ attributes: { name = '', classname = '', file, line }, parts, message }: TestCase): Report {
  const text = (...names: string[]): string => names.map((part) => parts.get(part) ?? '').join('\n')
  const details = text('failure', 'error')
  const [firstLine = ''] = message.split('\n')
  return {
    name: name.includes(classname) ? name : `${classname} > ${name}`,
    place: file && line ? `${file}:${line}` : file,
    body: details.includes(firstLine) ? details : `${message}\n${details}`,
    output: text('system-out', 'system-err'),
  }
}
