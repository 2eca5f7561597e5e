#!/bin/sh
# Run by `make check`.
set -eu
: "${RUNNER:=runner}"
run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT

"$RUNNER" check-plugin .

for class in cat dog; do
    mkdir -p "$run/pets/$class"
    printf 'farbfeld\0\0\0\2\0\0\0\1%16s' "$class" >"$run/pets/$class/1.ff"
done
"$RUNNER" check-plugin --plugin-dir . @NAME@/@NAME@ "$run/pets/cat/1.ff"

"$RUNNER" train --plugin-dir . configs/example.ini run.dir="$run/out" data.train="$run/pets" \
    train.epochs=1
echo "ok    a model trains on its files"
