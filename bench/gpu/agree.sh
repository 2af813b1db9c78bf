#!/bin/sh
# agree.sh TINCT BACKEND FOLDER: two steps of each dense workload give the interpreter's checksum.
set -eu
status=0
for entry in advect:47 histogram:5003 life:67 mandelbrot:41 mpm:301 nbody:67 options:1003 \
    raymarch:21 reduce:9001 saxpy:9001 stencil:67; do
    printf '%-11s ' "${entry%:*}"
    sh "$(dirname "$0")/workloads.sh" "$1" "$3/${entry%:*}.py" "${entry#*:}" "$2" ||
        { echo "FAILED" && status=1; }
done
exit $status
