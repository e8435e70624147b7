#!/usr/bin/env bash
# The checks of cudart's stand-in that take nvcc minutes: more of Thrust and CUB, other options, the other major.
# usage: slow.sh CUSHIM [NVCC_OF_THE_OTHER_MAJOR]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cushim=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for program in more_thrust more_cub; do
  nvcc -cudart shared "$here/programs/$program.cu" -o "$work/$program"
  "$cushim" simulate -- "$work/$program"
done

# Debug code and each architecture come out as other PTX.
for options in -arch=sm_75 '-arch=sm_90 -lineinfo' '-arch=sm_80 -G -rdc=true'; do
  # shellcheck disable=SC2086
  nvcc -cudart shared $options "$here/programs/idioms.cu" -o "$work/idioms"
  "$cushim" simulate -- "$work/idioms"
done

nvcc -cudart shared -shared -Xcompiler -fPIC "$here/programs/plugin.cu" -o "$work/plugin.so"
nvcc -cudart shared --extended-lambda "$here/programs/habits.cu" -o "$work/habits"
"$cushim" simulate -- "$work/habits" "$work/plugin.so"

nvcc -cudart shared -rdc=true "$here/programs/unsimulated.cu" -o "$work/unsimulated"
for feature in texture surface 'dynamic parallelism'; do
  said=$("$cushim" simulate -- "$work/unsimulated" "$feature" 2>&1) && { echo "$feature did not fail"; exit 1; }
  grep -i "$feature" <<<"$said"
done

if (($# > 1)); then
  # shellcheck disable=SC2016
  stubs=$("$cushim" simulate -- sh -c 'echo "$CUSHIM_DRIVER_PATH"')
  other=("$2" -w -Wno-deprecated-gpu-targets -cudart shared)
  "${other[@]}" "$here"/conformance/*.{cpp,cu} -Xlinker "$stubs/libcuda.so.1" -o "$work/conformance"
  PYTHONPATH=$here/../../support python3 "$here/conformance_test.py" "$cushim" simulate --error-exitcode 0 -- "$work/conformance"
  "${other[@]}" "$here/programs/algorithms.cu" -o "$work/algorithms"
  "$cushim" simulate -- "$work/algorithms"
fi
