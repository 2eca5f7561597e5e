#!/bin/sh
# Run by `make check`.
set -eu
: "${RUNNER:=runner}"
run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT

"$RUNNER" check-plugin .

"$RUNNER" train --plugin-dir . configs/example.ini run.dir="$run" data.val= \
    sampler.@NAME@.part=0.0001 train.batch=2 train.epochs=1
grep -q "\[3/3\]" "$run/log.txt"
echo "ok    an epoch has 6 of the 60000 samples, in 3 steps"
