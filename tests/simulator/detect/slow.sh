#!/usr/bin/env bash
# Correct programs that take minutes to compile must pass with no option: slow.sh CUSHIM [PYTHON]
# With a PYTHON that has tests/clients/requirements.txt, ordinary Triton kernels are run too.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for source in "$here"/programs/*.cu; do
  # Suppressions go by the file where there is line information, and by the kernel where there is none.
  for options in "-arch=sm_75 -lineinfo" "-arch=sm_90"; do
    # shellcheck disable=SC2086
    nvcc -w -cudart shared $options "$source" -o "$work/program"
    "$1" simulate --gpu h100 -- "$work/program"
  done
done

nvcc -w -cudart shared -arch=sm_90 -lineinfo "$here/programs/exceptions.cu" -o "$work/program"
for mistake in predicate overlap shared; do
  "$1" simulate --report "$work/$mistake.json" -- "$work/program" $mistake 2>/dev/null && { echo "$mistake was let off"; exit 1; }
  grep -q '"kind": *"\(race\|uninitialized\)"' "$work/$mistake.json"
done

(($# > 1)) || exit 0
for gpu in a100 h100; do
  HOME=$work PYTHONPATH=$here/../../clients PYTHONDONTWRITEBYTECODE=1 \
    "$1" simulate --gpu $gpu -- "$2" -m pytest --quiet -p no:cacheprovider "$here/programs/triton_test.py"
done
