#!/bin/sh
# exports.sh LIBTINCT HEADERS PLUGIN...: a plugin exports one symbol, and libtinct only its API.
set -eu
exports() {
    nm -D --defined-only "$1" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }'
}
library=$1 headers=$2
shift 2
exports "$library" | grep -qx tinct_launch
for symbol in $(exports "$library"); do
    grep -rq "[ *]$symbol(" "$headers" || { echo "libtinct exports $symbol"; exit 1; }
done
for plugin; do
    [ "$(exports "$plugin")" = tinct_plugin_entry ] || { echo "$plugin exports:"; exports "$plugin"; exit 1; }
done
