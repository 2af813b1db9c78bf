#!/bin/sh
# out_of_tree.sh CMAKE BUILD SOURCE CC CFLAGS: a third party's way to a backend. It builds a copy of
# the interpreter under another name against an installed Tinct, checks it, and runs a module on it.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
"$1" --install "$2" --prefix installed > /dev/null
mv installed prefix
cp -R "$3/plugins/interp" acme
"$1" -S acme -B build -DCMAKE_PREFIX_PATH="$work/prefix" -DBACKEND_NAME=acme \
    -DCMAKE_C_COMPILER="$4" -DCMAKE_C_FLAGS="$5"
"$1" --build build
[ "$(nm -D --defined-only build/lib/tinct/libtinct-acme.so | cut -d' ' -f3)" = tinct_plugin_entry ]

unset TINCT_BACKEND TINCT_CONFIG
export TINCT_PLUGIN_PATH="$work/build/lib/tinct" TINCT_CACHE_DIR="$work/cache"
prefix/bin/tinct conform acme

cat > squares.py <<'MODULE'
import taichi as ti

@ti.kernel
def total(n: ti.i32) -> ti.i32:
    result = 0
    for i in range(n):
        result += i * i
    return result
MODULE
echo '{"backend": "acme"}' > config.json
[ "$(prefix/bin/tinct run --config config.json squares.py 'total(100)')" = 328350 ]

# It really is that plugin which the file chooses, and which gets its section.
echo '{"backend": "acme", "acme": {"speed": 11}}' > config.json
prefix/bin/tinct run --config config.json squares.py 'total(1)' 2>&1 | grep 'acme.*speed'
prefix/bin/tinct conform --config config.json acme 2>&1 | grep 'acme.*speed'
