#!/bin/sh
# skips.sh TINCT PLUGIN: without f64, the cases for f64 and no others are skipped, and a kernel that
# needs it is refused by that name.
set -eu
export FLAW=lacks-f64
output=$("$1" conform "$2")
echo "$output"
skipped=$(echo "$output" | sed -n 's/^skip \(.*\): needs the feature f64$/\1/p')
[ "$skipped" = "$("$1" conform --list | grep f64)" ]
echo "$output" | grep -q "^[0-9]* passed, 0 failed, $(echo "$output" | grep -c '^skip ') skipped$"

printf 'tinct 1.0\ntask\nprint 1:f64\n' > needs.ir
if TINCT_PLUGIN_PATH=$(dirname "$2") "$1" run --backend flawed needs.ir main 2> refusal.txt; then
    exit 1
fi
grep 'f64' refusal.txt | grep -v 'was sent'
