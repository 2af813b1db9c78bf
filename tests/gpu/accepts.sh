#!/bin/sh
# accepts.sh IMAGES PLUGIN TARGET KERNELS TOOL: compiles every kernel that the hosted tests ran for a
# real target. TOOL is ptxas, which must accept the PTX; or llvm-nm, to look into the code objects.
set -eu
images=$1 plugin=$2 target=$3 kernels=$4 tool=$5
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$images" "$plugin" "$target" "$work" "$kernels"/*.ir 2>"$work/log" || { cat "$work/log"; exit 1; }
if [ -s "$work/log" ]; then
    echo "The plugin printed:" && cat "$work/log" && exit 1
fi

for image in "$work"/*.image; do
    case $target in
    sm_*) "$tool" -arch "$target" -o "$work/cubin" "$image" ;;
    *)
        grep -q '^task' "$kernels/$(basename "$image" .image)" || continue
        "$tool" --dynamic "$image" >"$work/symbols"
        grep -q ' task0\.kd$' "$work/symbols"
        if grep ' [Uw] ' "$work/symbols"; then exit 1; fi
        ;;
    esac
done
echo "$(find "$work" -name '*.image' | wc -l) kernels for $target"
