#!/bin/sh
# commands.sh TINCT BACKEND HOSTED WORKLOADS: what the command line does and says where there is no
# GPU. HOSTED is the folder of the plugins that have stand-ins for their drivers.
set -eux
tinct=$1 backend=$2 hosted=$3 module=$4/reduce.py
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export TINCT_CACHE_DIR="$work/cache"

fails_with() {
    pattern=$1 && shift
    status=0 && "$@" 2>"$work/log" || status=$?
    [ $status = 1 ] && grep -E "$pattern" "$work/log"
}

# A library that does not load stands for one that is absent.
mkdir "$work/broken"
for driver in "$hosted"/drivers/*; do echo >"$work/broken/$(basename "$driver")"; done
export LD_LIBRARY_PATH="$work/broken"
if [ ! -d /opt/rocm ]; then
    "$tinct" backends | grep -A3 "^$backend" | grep -E 'no (NVIDIA driver|AMD GPU driver|HIP runtime)'
    fails_with 'no (NVIDIA driver|AMD GPU driver|HIP runtime)' "$tinct" run --backend "$backend" "$module" setup
fi

# Compiling needs no driver. A reduction is shuffles, a barrier and the hardware's atomics.
asm() {
    "$tinct" compile --backend "$backend" --target "$1" --emit asm "$module" summarise >"$work/asm"
    shift
    for pattern; do grep -qE "$pattern" "$work/asm"; done
}
if [ "$backend" = cuda ]; then
    asm sm_75 '^\.target sm_75' shfl.sync barrier.sync atom.global.add.f32 ld.global.f32
    if grep -E '\.local|call' "$work/asm"; then exit 1; fi
    asm sm_990 '^\.target sm_(90|120)'
else
    asm gfx90a 'wavefront_size: +64' ds_bpermute s_barrier global_atomic_add_f32
    if grep -E 'private_segment_fixed_size:? +[1-9]|flat_load' "$work/asm"; then exit 1; fi
    asm gfx1100 'wavefront_size: +32' global_atomic_add_f32
fi
"$tinct" compile --backend "$backend" --emit asm "$4/histogram.py" count | grep -E 'atom.shared.add|ds_add_u32'
fails_with "has no target 'z80'" "$tinct" compile --backend "$backend" --target z80 --emit asm "$module"

unset LD_LIBRARY_PATH
export TINCT_PLUGIN_PATH="$hosted"
backend=hosted-$backend
"$tinct" backends | grep "$backend:1: Stand-in 1"
fails_with "no device 2" "$tinct" run --backend "$backend:2" "$module" setup
export STANDIN_NO_DEVICE=1
"$tinct" backends | grep -A3 "^$backend" | grep 'is installed, but finds no device'
"$tinct" run --backend "$backend,interp" -D N=10 "$module" setup
