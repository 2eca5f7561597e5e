#!/bin/sh
# Run by `make check`.
set -eu
: "${RUNNER:=runner}"
run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT

"$RUNNER" check-plugin .

"$RUNNER" train --plugin-dir . configs/example.ini run.dir="$run" train.iters=1 data.val=
grep -q optimizer/square_avg/conv1.weight "$run/last.safetensors"
echo "ok    a checkpoint holds its averages"
