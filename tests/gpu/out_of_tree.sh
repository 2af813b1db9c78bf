#!/bin/sh
# out_of_tree.sh CMAKE BUILD SOURCE OPTION...: another vendor's way to a GPU backend. It builds a copy
# of the CUDA plugin against an installed Tinct, and compiles a module with it.
set -eu
cmake=$1 build=$2 source=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
"$cmake" --install "$build" --prefix prefix >/dev/null
cp -R "$source/plugins/cuda" acme
"$cmake" -S acme -B build -DCMAKE_PREFIX_PATH="$work/prefix" "$@"
"$cmake" --build build
[ "$(nm -D --defined-only build/lib/tinct/libtinct-cuda.so | cut -d' ' -f3)" = tinct_plugin_entry ]

ptx() {
    prefix/bin/tinct compile --backend cuda --target sm_90 --emit asm "$source/bench/workloads/options.py"
}
export TINCT_CACHE_DIR="$work/cache"
ptx >installed.ptx
rm prefix/lib/tinct/libtinct-cuda.so prefix/lib/tinct/codegen/libtinct-cuda.so
TINCT_PLUGIN_PATH="$work/build/lib/tinct" ptx >own.ptx
grep -q '\.entry task0' own.ptx
cmp installed.ptx own.ptx
