#!/bin/sh
# workloads.sh TINCT MODULE N [BACKEND]: two steps of a workload give the same checksum on interp
# and on that backend, by default cpu.
set -eu
steps=$(sed -n 's/^STEP = "\(.*\)"/\1/p' "$2")
checksum() {
    # shellcheck disable=SC2086
    "$1" run --backend "$4" -D "N=$3" "$2" setup $steps $steps checksum
}
backend=${4:-cpu}
expected=$(checksum "$1" "$2" "$3" interp)
actual=$(checksum "$1" "$2" "$3" "$backend")
echo "interp: $expected, $backend: $actual"
# A compiling backend may fuse, and has maths functions of its own.
awk -v a="$expected" -v b="$actual" 'BEGIN { exit !(a ~ /[1-9]/ && b ~ /[1-9]/ && (a - b)^2 <= (1e-4 * a)^2) }'
