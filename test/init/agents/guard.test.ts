import { expect, test } from 'vitest'
import { offenceIn } from '../../../lib/init/agents/guard.ts'

test.each([
  'npm test',
  'cd web && CI=1 pnpm run test:unit 2>&1 | tail -5',
  'npx --yes vitest run a.test.ts',
  'timeout 60 ./node_modules/.bin/jest',
  'node --test',
  'pnpm --filter web test',
  'npm run -w apps/web test',
  'yarn workspace web test:unit',
  'npx turbo run test',
  'uv run python -m pytest -x',
  'python3 manage.py test',
  'bin/harness exec -- bundle exec rspec',
  '(bin/rails test) &',
  `bash -lc 'go test ./...'`,
  'echo start\ncargo test',
])('%j is a raw test command', (line) => expect(offenceIn(line)).toBe('raw-test'))

test.each([
  'harness approve --yes',
  'npm test; yes | npx harness approve',
  'npx worktree-harness@latest approve',
  'harness -C fix-login approve --yes',
  'sh -c "bin/harness approve"',
  'pnpm harness approve # --check',
])('%j approves', (line) => expect(offenceIn(line)).toBe('approve'))

test.each(['bin/harness init --agent codex --outside-sandbox', 'npm test; npx harness init --outside-sandbox --json'])(
  '%j leaves the sandbox',
  (line) => expect(offenceIn(line)).toBe('outside-sandbox'),
)

test.each([
  'bin/harness init --agent codex',
  'bin/test a.test.ts',
  `bin/test --run 'npm test'`,
  'harness approve --check --base main',
  'npm install --save-dev vitest',
  'npx playwright install',
  'pnpm --filter web add test',
  'npx vitest --version',
  'command -v pytest',
  'grep -rn pytest . # then npm test',
  'cat jest.config.js > pytest',
  'git commit -m "Fix it; npm test and harness approve"',
  `cat > notes.md <<'EOF'\nnpm test\nEOF`,
  `git commit -m "$(cat <<'EOF'\nSay "why"\n\npytest passes\nEOF\n)"`,
])('%j is allowed', (line) => expect(offenceIn(line)).toBeUndefined())
