#!/bin/sh
# finds.sh DIFFERENTIAL TINCT PLUGIN: with a miscompiling plugin in the CPU's place, the run fails and
# prints a module that `tinct run` takes.
set -eu
mkdir -p impostor
ln -sf "$3" impostor/libtinct-cpu.so
if FLAW='= max =>= min ' TINCT_PLUGIN_PATH=$PWD/impostor "$1" 1 12 > report.txt; then
    exit 1
fi
grep '^# Seed .* on interp and .* on cpu' report.txt
awk '/^# Seed/ { count++ } count == 1' report.txt > case.py
sed -n 's/^# config.json: //p' case.py > config.json
eval "\"\$2\" $(sed -n 's/^# tinct //p' case.py)"

# Under its own name, the report names it.
if FLAW='= max =>= min ' TINCT_PLUGIN_PATH=$(dirname "$3") DIFFERENTIAL_BACKEND=flawed "$1" 1 12 > report.txt; then
    exit 1
fi
grep '^# Seed .* on interp and .* on flawed' report.txt
grep '^# tinct run --backend flawed ' report.txt
