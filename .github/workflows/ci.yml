# This workflow has not been run on GitHub, and its macOS job is the first place where harness would run on a Mac.
name: ci

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # .ci/run is written for root on Debian 12. Its Docker engine and its sandboxes need namespaces of their own.
    container:
      image: node:20-bookworm
      options: --privileged --init
      volumes: [/var/tmp]
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade tests build the first release from history.
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - run: |
          brew install postgresql@17 mariadb tmux gnupg
          echo "$(brew --prefix postgresql@17)/bin" >> "$GITHUB_PATH"
      # With CI set, a test that needs Linux, Docker or a missing program would fail instead of being skipped.
      - run: env -u CI bin/test --timeout 2400
      - name: Sweep
        if: always()
        run: bin/harness sweep --all
