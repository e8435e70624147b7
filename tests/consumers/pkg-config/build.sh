#!/usr/bin/env bash
# shellcheck disable=SC2046
set -eu
mkdir -p out
c++ -std=c++20 gpu_or_cpu.cpp $(pkg-config --cflags --libs cushim) -o out/gpu_or_cpu
cc unchanged.c $(pkg-config --cflags --libs cushim-dropin) -o out/unchanged
c++ -std=c++20 simulated.cpp $(pkg-config --cflags --libs cushim-testing) -o out/simulated
