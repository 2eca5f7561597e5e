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

ours=$(first_loss ours loss.@NAME@.epsilon=0)
plain=$(first_loss plain train.loss=cross_entropy)
test "$ours" = "$plain"
echo "ok    without its second term it is the cross entropy"
