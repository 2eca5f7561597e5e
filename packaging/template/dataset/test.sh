#!/bin/sh
# Run by `make check`.
set -eu
: "${RUNNER:=runner}"
run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT

"$RUNNER" check-plugin .

mkdir "$run/pets"
for name in cat.1 cat.2 dog.1 dog.2; do
    printf 'P5 5 1 255\n%s' "$name" >"$run/pets/$name.pgm"
done
"$RUNNER" check-plugin --plugin-dir . @NAME@/@NAME@ "$run/pets"

"$RUNNER" train --plugin-dir . configs/example.ini run.dir="$run/out" data.train="$run/pets" \
    train.epochs=1
"$RUNNER" inspect "$run/out" | grep -q "cat, dog"
echo "ok    the classes come from the files' names"
