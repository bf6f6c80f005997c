#!/bin/sh
# Runs harness, even in a worktree that has no packages yet: its own, the main checkout's, or the one on PATH.
root=$(dirname "$0")/..
[ -x "$root/node_modules/.bin/harness" ] && exec "$root/node_modules/.bin/harness" "$@"

common=$(unset GIT_DIR GIT_COMMON_DIR; git -C "$root" rev-parse --path-format=absolute --git-common-dir 2>/dev/null)
# Yarn's Plug'n'Play has a map of the packages in place of node_modules.
for dir in "$root" ${common:+"${common%/*}"}; do
  grep -qs '"worktree-harness"' "$dir/.pnp.cjs" "$dir/.pnp.data.json" || continue
  pnp=$(CDPATH='' cd -- "$dir" && pwd)/.pnp.cjs
  package=$(node -r "$pnp" -p 'require.resolve("worktree-harness/package.json", { paths: [process.argv[1]] })' "${pnp%/*}" 2>/dev/null) &&
    exec node -r "$pnp" "${package%/*}/bin/harness" "$@"
done

IFS=:
set -f
for dir in ${common:+"${common%/*}/node_modules/.bin"} $PATH; do
  # PATH may lead to a copy of this script, which is known by this very word: harness-launcher.
  [ -x "$dir/harness" ] && ! grep -qs harness-launcher "$dir/harness" && exec "$dir/harness" "$@"
done

echo 'harness is not installed. In the main checkout, run npm install --save-dev worktree-harness' >&2
exit 127
