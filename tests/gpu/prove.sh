#!/bin/sh
# prove.sh FOLDER: the script for a real GPU runs to its end on the stand-in, where the hand-written
# kernels must give Tinct's answers. Timings mean nothing there, so a missed target is no failure.
status=0
output=$(FILTER='plugin/*' PYTHON=false "$1/prove" hosted-cuda) || status=$?
echo "$output"
[ $status = 0 ] || [ $status = 3 ] || exit 1
[ "$(echo "$output" | grep -c 'ms   by hand')" = 11 ] && echo "$output" | grep -q 'bare cuLaunchKernel'
