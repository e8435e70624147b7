#!/usr/bin/env bash
# Builds each consumer outside the checkout, from the dist tarball and from a git URL, and runs it on the simulated GPU.
# It tests the last commit, not the working tree. Its argument is the list of NVIDIA's header folders.
set -euo pipefail
repository=$(git rev-parse --show-toplevel)
headers=$1
quick=(--optimization=0 -Ddebug=false -Dunity=on -Dunity_size=1000)
work=$(mktemp -d)
trap 'status=$?; ((status == 0)) || tail -n 40 "$work/log"; rm -rf "$work"' EXIT
cd "$work"
exec 3>>log

expect() {
  local output
  output=$("${@:2}" 2>&1) || true
  [[ $output == *"$1"* ]] || { printf 'expected "%s" from %s, and got:\n%s\n' "$1" "${*:2}" "$output"; exit 1; }
}

new_consumer() {
  rm -rf consumer
  cp -r "$repository/tests/consumers/$1" consumer
  cp "$repository"/tests/consumers/{unchanged.c,simulated.cpp} "$repository/examples/gpu_or_cpu.cpp" consumer
}

run_consumer() {
  local cushim=$2
  expect "through dnn" "$cushim" simulate -- consumer/out/gpu_or_cpu
  "$cushim" simulate -- consumer/out/gpu_or_cpu >&3
  expect "42 on a simulated" consumer/out/simulated
  expect "no GPU: CUDA_ERROR_NO_DEVICE" env CUSHIM_DISABLE=all consumer/out/unchanged
  if "$cushim" doctor --require nvrtc >&3 2>&3; then
    expect "square: 7 10 15 22" "$cushim" simulate -- consumer/out/unchanged
  else
    echo "skipped: the drop-in program's own work needs NVRTC"
  fi
  if nm -D consumer/out/unchanged | grep -E ' cu[A-Z]'; then echo "the drop-in's names are not hidden"; exit 1; fi
  if nm consumer/out/unchanged | grep -q cudnnCreate; then echo "a program carries a library that it does not call"; exit 1; fi
  echo "ok: $1"
}

git clone --quiet "$repository" clone
meson setup clone/build clone "-Dnvidia_include_dirs=$headers" -Dtests=disabled -Dexamples=disabled "${quick[@]}" --prefix="$work/prefix" --libdir=lib >&3
meson dist -C clone/build --no-tests --formats gztar >&3
tarball=$(echo "$work"/clone/build/meson-dist/*.tar.gz)
tar -xf "$tarball"
meson setup from-tarball "$(basename "$tarball" .tar.gz)" "-Dnvidia_include_dirs=$headers" -Dtests=disabled -Dexamples=disabled "${quick[@]}" --prefix="$work/prefix" --libdir=lib >&3

for build in from-tarball clone/build; do
  rm -rf moved
  meson install -C "$build" >&3
  mv prefix moved
  new_consumer pkg-config
  (cd consumer && PKG_CONFIG_PATH=$work/moved/lib/pkgconfig bash build.sh 2>&3)
  run_consumer "pkg-config, with $build installed and moved" moved/bin/cushim
  new_consumer cmake
  cmake -S consumer -B consumer/out -G Ninja "-DCMAKE_PREFIX_PATH=$work/moved" >&3 && cmake --build consumer/out >&3
  run_consumer "CMake, with $build installed and moved" moved/bin/cushim
  new_consumer meson
  meson setup consumer/out consumer "-Dpkg_config_path=$work/moved/lib/pkgconfig" >&3 && ninja -C consumer/out >&3
  run_consumer "Meson, with $build installed and moved" moved/bin/cushim
done

from_file="[wrap-file]
directory = $(basename "$tarball" .tar.gz)
source_url = file://$tarball
source_filename = cushim.tar.gz
source_hash = $(cut -d' ' -f1 "$tarball.sha256sum")"
for wrap in "$from_file" $'[wrap-git]\nrevision = HEAD\nurl = '"file://$work/clone"; do
  new_consumer meson
  mkdir consumer/subprojects
  printf '%s\n[provide]\ndependency_names = cushim, cushim-dropin, cushim-testing\n' "$wrap" >consumer/subprojects/cushim.wrap
  meson setup consumer/out consumer "-Dcushim:nvidia_include_dirs=$headers" "${quick[@]}" >&3 2>&3 && ninja -C consumer/out >&3
  run_consumer "a Meson subproject, by ${wrap%%$'\n'*}" "$(echo consumer/out/subprojects/cushim*/src/cli/cushim)"
done
