#!/bin/sh
# Run by `make check`.
set -eu
: "${RUNNER:=runner}"
run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT

"$RUNNER" check-plugin .

"$RUNNER" train --plugin-dir . configs/example.ini run.dir="$run" train.iters=1 data.val=
"$RUNNER" export --plugin-dir . "$run" "$run/model.onnx"
grep -q relu1.slope "$run/model.onnx"
echo "ok    it is exported with its slopes"
