#!/bin/sh
# halo.sh HALO EXAMPLES BACKEND: the example gets one device's answer from two GPUs and the host.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
echo "{\"devices\": [\"interp\", \"$3:0\", \"$3:1\", \"$3:1\", \"cpu\", \"$3:0\", \"cpu\"]}" >"$work/config.json"
"$1" "$2/halo.py" "$work/config.json" >"$work/output"
cat "$work/output"
grep -q "rows  34 to  50: $3:1" "$work/output"
grep -q 'at 50.0101. 0 cells differ' "$work/output" # as NumPy has it
