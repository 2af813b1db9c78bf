#!/bin/sh
# workloads.sh TINCT BACKEND FOLDER: the dense workloads agree with the interpreter.
set -eu
for entry in advect:47 histogram:5003 life:67 mandelbrot:41 mpm:301 nbody:67 options:1003 \
    raymarch:21 reduce:9001 saxpy:9001 stencil:67; do
    echo "${entry%:*}"
    sh "$(dirname "$0")/../differential/workloads.sh" "$1" "$3/${entry%:*}.py" "${entry#*:}" "$2"
done
