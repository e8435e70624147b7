#!/usr/bin/env bash
# Correct programs of NVIDIA's libraries, which take nvcc minutes, must pass with the detectors on: slow.sh CUSHIM
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for source in "$(dirname "$0")"/programs/*.cu; do
  for architecture in sm_75 sm_90; do
    nvcc -w -cudart shared -lineinfo -arch=$architecture "$source" -o "$work/program"
    "$1" simulate --gpu h100 --detect all --error-exitcode 1 -- "$work/program"
  done
done
