#!/bin/sh
# catches.sh TINCT PLUGIN: the suite fails each flaw of flawed.c, and says why.
set -u
status=0
while IFS='|' read -r flaw filter reason; do
    limit=60
    [ "$flaw" = hangs ] && limit=1
    output=$(FLAW=$flaw "$1" conform "$2" --filter "$filter" --time-limit $limit)
    if [ $? -ne 1 ] || ! printf '%s\n' "$output" | grep -Eq -- "$reason"; then
        printf 'not caught: %s\n%s\n' "$flaw" "$output"
        status=1
    fi
done <<'FLAWS'
= le =>= lt |ops/i8|expected: 1 .0x1.
= round =>= floor |ops/f32|round f32 of the f32 0.5
= inside =>= lt |ops/i64|inside u1 of the i64 -1
= sin =>= tanh |ops/f64|sin f64
= shr =>= shl |ops/known-answers|actual: +0
= bitcast =>= cast |casts/from/u32|bitcast f32
continue=>break|flow/nested-loops|^ +parallel %
f32 max=>f32 min|atomics/reduce/f32|atomic max
i32 add=>i32 or|atomics/tickets-by-add/i32|the iterations that saw
= counter=>= seed|launch/many-parameters|the counter
site 5=>site 6|print/divergent|wrong site
dirty|executor/allocate|byte 0 of a new buffer
overruns|boxes/one-axis/i32|guard byte
hides-errors|faults/late|expected: status FAULT
loses-origin|faults/check|wrong origin
ignores-settings|plugin/*|expected: status CONFIG
leaks-buffers|leaks/buffers|address space
leaks-programs|leaks/programs|on the heap|LeakSanitizer
crashes|launch/frame|crashed
exits|launch/frame|exited
hangs|launch/frame|did not end
prints|launch/frame|launching
FLAWS
exit $status
