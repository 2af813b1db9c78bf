#!/bin/sh
# workloads.sh TINCT MODULE N: two steps of a workload give the same checksum on interp and cpu.
set -eu
steps=$(sed -n 's/^STEP = "\(.*\)"/\1/p' "$2")
checksum() {
    # shellcheck disable=SC2086
    "$1" run --backend "$4" -D "N=$3" "$2" setup $steps $steps checksum
}
expected=$(checksum "$@" interp)
actual=$(checksum "$@" cpu)
echo "interp: $expected, cpu: $actual"
# The CPU backend may fuse, and has maths functions of its own.
awk -v a="$expected" -v b="$actual" 'BEGIN { exit !(a ~ /[1-9]/ && b ~ /[1-9]/ && (a - b)^2 <= (1e-4 * a)^2) }'
