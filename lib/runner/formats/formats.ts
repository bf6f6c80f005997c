import { starts } from '../command.ts'
import { bun } from './bun.ts'
import { cargo } from './cargo.ts'
import { ctest } from './ctest.ts'
import { dart } from './dart.ts'
import { deno } from './deno.ts'
import { dotnet } from './dotnet.ts'
import { dots, googleTest } from './dots.ts'
import { exunit } from './exunit.ts'
import type { Format } from './format.ts'
import { go } from './go.ts'
import { gradle } from './gradle.ts'
import { jest } from './jest.ts'
import { maven } from './maven.ts'
import { minitest } from './minitest.ts'
import { mocha } from './mocha.ts'
import { nextest } from './nextest.ts'
import { nodeSpec } from './node-spec.ts'
import { pest } from './pest.ts'
import { phpunit } from './phpunit.ts'
import { plain } from './plain.ts'
import { playwright } from './playwright.ts'
import { pytest } from './pytest.ts'
import { rspec } from './rspec.ts'
import { tap } from './tap.ts'
import { unittest } from './unittest.ts'
import { vitest } from './vitest.ts'

export const FORMATS: Format[] = [
  vitest,
  jest,
  tap,
  nodeSpec,
  mocha,
  playwright,
  pytest,
  unittest,
  rspec,
  minitest,
  go,
  cargo,
  nextest,
  bun,
  deno,
  phpunit,
  pest,
  exunit,
  maven,
  gradle,
  dotnet,
  ctest,
  dart,
  plain,
  dots,
  googleTest,
]

const ANY_PROGRAM = FORMATS.flatMap(({ program }) => program ?? []).join('|')

/** The known runners that these simple commands start. */
export function runnersIn(commands: string[]): Format[] {
  const runners = commands.filter((simple) => starts(simple, ANY_PROGRAM))
  return FORMATS.filter(({ program }) => program && runners.some((simple) => starts(simple, program)))
}
