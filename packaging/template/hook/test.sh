#!/bin/sh
# Run by `make check`.
set -eu
: "${RUNNER:=runner}"
run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT

"$RUNNER" check-plugin .

echo "      the next check is in test.sh: change it when you change the hook"
"$RUNNER" train --plugin-dir . configs/example.ini run.dir="$run" hook.@NAME@.max_loss=0.01
grep -q "stopped at step 1 by hook '@NAME@'" "$run/log.txt"
echo "ok    it stops a run whose loss is too high"
