#!/bin/sh
# oracle.sh TINCT: the interpreter refuses an access that is outside its memory or misaligned,
# and when asked, one that breaks the promise of its tag.
set -eu
refused() {
    printf 'tinct 1.0\nframe 8\ntask\n%%f = frame\n%%l = local i32 2\n%s\n' "$2" > access.ir
    "$1" run --backend interp access.ir main 2>&1 | grep "$3"
}
refused "$1" 'load i32 %f 8' 'offset 8 is outside'
refused "$1" 'store %l -4 1:i32' 'offset -4 is outside'
refused "$1" 'atomic i32 add %f 2 1 relaxed' misaligned
echo '{"interp": {"check_tags": true}}' > tags.json
export TINCT_CONFIG=tags.json
refused "$1" "$(printf 'store %%f 0 1:i32 tag 1\nload u8 %%f 3 tag 2')" 'the tag 1 and another'
