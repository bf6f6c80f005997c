import type { TestRun } from '../conclude.ts'

const RUNNER = String.raw`(?:(?:PY|G|C|NEX|VI|MINI|DOC|VS)?TEST(?:S|BRIDGE)?|R?SPEC|MOCHA|JEST|TAPE?|AVA|JASMINE|CUCUMBER|BEHAVE|PLAYWRIGHT|PW|CYPRESS|BATS|CMOCKA|CK|ROBOT|GINKGO|PHPUNIT|TOX)`
const FILTER = String.raw`(?:\w+_)?(?:FILTERS?|GREP|ONLY|TAGS|PATTERN|MATCH|SKIP|EXCLUDE|SHARDS?|CASE|SUITE)(?:_NAME)?`
const SETTING = `(?:(?:ADD)?OPTS?|OPTIONS|ARGS|FLAGS|PLUGINS|${FILTER})`
/** Named for a runner and for what it runs, as `PYTEST_ADDOPTS`, `GTEST_FILTER` and `CK_RUN_CASE` are. */
const FOR_A_RUNNER = new RegExp(`^(?:${RUNNER}_?${SETTING}|(?:SKIP|ONLY)_\\w*TESTS?|PYTHONOPTIMIZE)$`)
/** Options that change only how a run looks, or how many cores it uses. */
const HARMLESS =
  /(?<!\S)(?:-[vqsx]+|-r\w+|-n ?(?:\d+|auto)|-p no:cacheprovider|--(?:(?:no-|force-)?colou?r|verbose|quiet|tb|durations|cov[\w-]*|junit-?xml|format|reporter|seed|profile|backtrace|numprocesses)(?:[= ][^\s-]\S*)?)(?!\S)/g
/** These have other uses, so only some values leave tests out. */
const FOR_A_TOOL = /^(?:GOFLAGS|NODE_OPTIONS|RUBYOPT|(?:MAVEN|GRADLE|SBT|JAVA|JAVA_TOOL)_(?:ARGS|OPTS|OPTIONS))$/
const TOOL_FILTER =
  /(?<!\S)(?:--?(?:test\.)?(?:run|skip|short|list|exec)\b|--test-(?:only|name|skip|shard)|-D[^\s=]*(?:tests?|groups)(?![a-z]))/i
/** Rake's, which name the files to run. Other programs set `TEST=true`. */
const FOR_RAKE = /^(?:TESTS?|SPEC)$/
const INDIRECT = /^(?:PYTEST_|NEXTEST_|BASH_ENV$|(?:PYTHON)?PATH$)/

/** Whether the config can change which tests run by setting it. */
export function isRunnerVariable(name: string): boolean {
  return [FOR_A_RUNNER, FOR_A_TOOL, FOR_RAKE, INDIRECT].some((kind) => kind.test(name))
}

/** A run's variables that can leave tests out and that no approval saw, since the config doesn't set them. In words. */
export function inheritedFilters({ env, project, suite }: TestRun): string[] {
  const isFilter = (name: string, value: string): boolean =>
    FOR_A_RUNNER.test(name)
      ? !/^\s*(?:0|false)?\s*$/.test(value.replace(HARMLESS, ''))
      : (FOR_A_TOOL.test(name) && TOOL_FILTER.test(value)) || (FOR_RAKE.test(name) && /[./]/.test(value))
  return Object.entries(env)
    .filter(([name, value]) => value === process.env[name] && value !== project.fileVariables[name])
    .filter(([name, value]) => isFilter(name, value) && value !== { ...project.env, ...suite.env }[name])
    .map(([name, value]) => `${name} is set to ${value} outside the config, which can leave approved tests out`)
}
