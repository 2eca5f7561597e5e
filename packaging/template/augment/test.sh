#!/bin/sh
# Run by `make check`.
set -eu
: "${RUNNER:=runner}"
run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT

"$RUNNER" check-plugin .

# first_loss NAME OVERRIDE...
first_loss() {
    dir=$run/$1
    shift
    "$RUNNER" train --plugin-dir . configs/example.ini run.dir="$dir" train.iters=1 data.val= "$@" >&2
    grep -o "loss: [0-9.]*" "$dir/log.txt"
}

faint=$(first_loss faint augment.@NAME@.deviation=0)
strong=$(first_loss strong augment.@NAME@.deviation=200)
test "$faint" != "$strong"
echo "ok    its noise reaches the model"
