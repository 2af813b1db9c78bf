#!/bin/sh
# agree.sh TINCT BACKEND FOLDER: two steps of each dense workload give the interpreter's checksum.
set -eu
tinct=$1 backend=$2 folder=$3

# checksum BACKEND
checksum() {
    steps=$(sed -n 's/^STEP = "\(.*\)"/\1/p' "$module")
    # shellcheck disable=SC2086
    "$tinct" run --backend "$1" -D "N=$size" "$module" setup $steps $steps checksum
}

# A compiling backend may fuse, and has maths functions of its own.
agrees() {
    expected=$(checksum interp) && actual=$(checksum "$backend") || return 1
    echo "interp: $expected, $backend: $actual"
    awk -v a="$expected" -v b="$actual" 'BEGIN { exit !(a ~ /[1-9]/ && b ~ /[1-9]/ && (a - b)^2 <= (1e-4 * a)^2) }'
}

status=0
for entry in advect:47 histogram:5003 life:67 mandelbrot:41 mpm:301 nbody:67 options:1003 \
    raymarch:21 reduce:9001 saxpy:9001 stencil:67; do
    module=$folder/${entry%:*}.py size=${entry#*:}
    printf '%-11s ' "${entry%:*}"
    agrees || { echo "FAILED" && status=1; }
done
exit $status
