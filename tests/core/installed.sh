#!/bin/sh
# Installs Tinct, moves it, and builds and runs the C example with pkg-config and with find_package.
set -eu
source=$1 build=$2 compiler=$3 flags=${4:-}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export TINCT_CACHE_DIR="$work/cache"
cd "$work"

cmake --install "$build" --prefix "$work/first" >/dev/null
mv first prefix
prefix/bin/tinct backends | grep "/prefix/lib/tinct/libtinct-cpu.so"

export PKG_CONFIG_PATH="$work/prefix/lib/pkgconfig"
$compiler $flags -o saxpy "$source/examples/saxpy.c" $(pkg-config --cflags --libs tinct)
test "$(./saxpy)" = "10.5 21 31.5 42"

cmake -S "$source/examples" -B examples -DCMAKE_PREFIX_PATH="$work/prefix" \
    -DCMAKE_C_COMPILER="$compiler" -DCMAKE_C_FLAGS="$flags"
cmake --build examples
test "$(examples/saxpy)" = "10.5 21 31.5 42"
