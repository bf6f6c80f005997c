# The example app, which npm start brings up. templates/example/standalone has the same config with its own paths.
name: docket

env:
  SESSION_SECRET: ${HARNESS_SECRET}

database:
  engine: postgres
  migrate: templates/example/migrations/001-schema.sql

seeds:
  populated: { steps: seeds/populated.sql, entry: '/signin#token=${HARNESS_TOKEN}' }
  minimal-tenant: { steps: seeds/minimal-tenant.sql, entry: '/signin#token=${HARNESS_TOKEN}' }
  empty: { steps: seeds/empty.sql, entry: /signup }

services:
  api:
    run: >-
      jiti templates/example/src/main/server.ts --seed $HARNESS_SEED --host $HOST --port $PORT
      --runtime-dir "$HARNESS_RUNTIME_DIR" --exit-on-stdin-eof
    ready: { event: e2e-token }
  web: { static: templates/example/public, proxy: { /api: api } }

manual:
  mint: jiti templates/example/src/main/admin.ts mint
  helpers:
    users: jiti templates/example/src/main/admin.ts users
    add-workspace: jiti templates/example/src/main/admin.ts add-workspace

modes:
  docker:
    compose: templates/example/compose.yaml
    database: null
    env:
      SESSION_SECRET: ${HARNESS_SECRET}
      DATABASE_URL: postgres://docket:${HARNESS_SECRET}@127.0.0.1:${DB_PORT}/docket
    services:
      db: { compose: postgres, containerPort: 5432, scheme: postgres }
      api: { compose: backend, containerPort: 8000, needs: [db], ready: { event: e2e-token } }
      web: { compose: nginx, containerPort: 80, ready: { http: / } }

# This repository's tests, and the specs' fixtures, start their own stacks.
test: { run: vitest run, timeout: 1800, stack: none }
suites:
  e2e: { run: playwright test --config templates/example/playwright.config.ts, stack: none }
  docker: { run: playwright test --config templates/example/playwright.config.ts, stack: none, mode: docker }
