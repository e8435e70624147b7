#!/usr/bin/env bash
# Builds consumers outside the checkout, and runs them on the simulated GPU. Those that build cushim themselves take the
# last commit, not the working tree.
# usage: run.sh NVIDIA_HEADER_FOLDERS PREFIX_INSTALLED_BY_MESON WAY...
set -euo pipefail
repository=$(git rev-parse --show-toplevel)
headers=$1
installed=$2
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
  cp "$repository"/tests/consumers/{unchanged.c,older.c,simulated.cpp} "$repository/examples/gpu_or_cpu.cpp" consumer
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

# Sets $tarball.
make_tarball() {
  [[ -e clone ]] || git clone --quiet "$repository" clone
  [[ -e clone/build ]] || meson setup clone/build clone "${for_install[@]}" >&3
  meson dist -C clone/build --no-tests --formats gztar >&3
  tarball=$(echo "$work"/clone/build/meson-dist/*.tar.gz)
}

build_with_cmake() {
  cmake -S consumer -B consumer/out -G Ninja "$@" >&3
  cmake --build consumer/out >&3
}

# consume_prefix TITLE: each way of using what is installed in prefix/, after moving it.
consume_prefix() {
  rm -rf moved
  mv prefix moved
  new_consumer pkg-config
  (cd consumer && PKG_CONFIG_PATH=$work/moved/lib/pkgconfig bash build.sh 2>&3)
  run_consumer "pkg-config, with $1" moved/bin/cushim
  new_consumer cmake
  build_with_cmake "-DCMAKE_PREFIX_PATH=$work/moved"
  run_consumer "find_package, with $1" moved/bin/cushim
  new_consumer meson
  meson setup consumer/out consumer "-Dpkg_config_path=$work/moved/lib/pkgconfig" >&3 && ninja -C consumer/out >&3
  run_consumer "Meson, with $1" moved/bin/cushim
}

way_installed() {
  make_tarball
  tar -xf "$tarball"
  meson setup from-tarball "$(basename "$tarball" .tar.gz)" "${for_install[@]}" >&3
  meson install -C from-tarball >&3
  consume_prefix "the tarball installed by Meson"
  cmake -S clone -B by-cmake -G Ninja "${quick_cmake[@]}" -DBUILD_SHARED_LIBS=ON -DCMAKE_INSTALL_LIBDIR=lib >&3
  cmake --build by-cmake >&3
  cmake --install by-cmake --prefix prefix >&3
  LD_LIBRARY_PATH=$work/moved/lib consume_prefix "a shared build installed by CMake"
}

way_subproject() {
  make_tarball
  local wrap from_file
  from_file="[wrap-file]
directory = $(basename "$tarball" .tar.gz)
source_url = file://$tarball
source_filename = cushim.tar.gz
source_hash = $(cut -d' ' -f1 "$tarball.sha256sum")"
  for wrap in "$from_file" $'[wrap-git]\nrevision = HEAD\nurl = '"file://$work/clone"; do
    new_consumer meson
    mkdir consumer/subprojects
    echo "alias_target('command', subproject('cushim').get_variable('cushim_command'))" >>consumer/meson.build
    printf '%s\n[provide]\ndependency_names = cushim, cushim-dropin, cushim-testing\n' "$wrap" >consumer/subprojects/cushim.wrap
    meson setup consumer/out consumer "-Dcushim:nvidia_include_dirs=$headers" "${quick[@]}" >&3 2>&3
    ninja -C consumer/out all command >&3
    run_consumer "a Meson subproject, by ${wrap%%$'\n'*}" "$(echo consumer/out/subprojects/cushim*/src/cli/cushim)"
  done
}

# What a prefix holds: each text's checksum, each link's target, and the API that each library defines.
contents_of() (
  cd "$1"
  find . -type l -printf '%p -> %l\n' | sort
  find . -type f | sort | while read -r file; do
    case $file in
      *.a | *.so*) nm -g --defined-only "$file" 2>/dev/null | awk '$2 == "T" { print $3 }' | sort -u | cksum | sed "s|$| $file|" ;;
      ./bin/*) echo "$file" ;;
      *) cksum "$file" ;;
    esac
  done
)

way_fetch_content() {
  new_consumer fetch-content
  local libdir
  libdir=$(cd "$installed" && dirname "$(find lib* -name pkgconfig)")
  build_with_cmake "${quick_cmake[@]}" "-DCUSHIM_URL=file://$repository" "-DCUSHIM_TAG=$(git -C "$repository" rev-parse HEAD)" \
    -DCUSHIM_INSTALL=ON "-DCMAKE_INSTALL_LIBDIR:STRING=$libdir"
  run_consumer "FetchContent" consumer/out/_deps/cushim-build/src/cli/cushim
  ctest --test-dir consumer/out --no-tests=error >&3
  cmake --install consumer/out --prefix by-cmake-prefix >&3
  diff <(contents_of "$installed") <(contents_of by-cmake-prefix)
  echo "ok: CMake installs what Meson does"
}

way_add_subdirectory() {
  new_consumer subdirectory
  git clone --quiet "$repository" consumer/cushim
  build_with_cmake "${quick_cmake[@]}" -DCUSHIM_SIMULATOR=OFF -DCUSHIM_CUDNN=disabled
  expect "no GPU: CUDA_ERROR_NO_DEVICE" env CUSHIM_DISABLE=all consumer/out/unchanged
  expect "C99, cuDNN 0: compiled_out" consumer/out/asks
  echo "ok: add_subdirectory, in a project that has only C"
}

way_exported() {
  new_consumer exported
  git clone --quiet "$repository" consumer/cushim
  build_with_cmake "-DCUSHIM_NVIDIA_INCLUDE_DIRS=$headers"
  if find consumer/out -name '*.o' | grep -E 'simulat|stubs|dropin|cli'; then echo "it built what is not linked"; exit 1; fi
  expect "has a GPU" "$installed/bin/cushim" simulate -- consumer/out/app
  cmake --install consumer/out --prefix backend-prefix >&3
  rm -r consumer/out
  build_with_cmake -DUSE_INSTALLED=ON "-DCMAKE_PREFIX_PATH=$work/backend-prefix;$installed"
  expect "has no GPU" env CUSHIM_DISABLE=all consumer/out/app
  echo "ok: a static library that builds only what it links, and is exported"
}

# on_every_host PROGRAM
on_every_host() {
  local simulate=("$installed/bin/cushim" simulate)
  expect "on the CPU" env -i CUSHIM_SYSTEM_ROOT=/nowhere "$1"
  expect "on the GPU: 992" "${simulate[@]}" -- "$1"
  expect "on the CPU" "${simulate[@]}" --without blas -- "$1"
}

# Takes the nvcc that $CUDACXX names, as CMake does.
way_redirect() {
  command -v "${CUDACXX:-nvcc}" >/dev/null || { echo "skipped: there is no nvcc"; return; }
  new_consumer one-binary
  build_with_cmake -DCMAKE_CUDA_ARCHITECTURES=80 "-DCMAKE_PROJECT_INCLUDE=$(find "$installed" -name redirect.cmake)"
  if readelf -d consumer/out/{app,app_with_static_cudart,libbackend.so} | grep -E 'NEEDED.*lib(cu|nv)'; then exit 1; fi
  on_every_host consumer/out/app
  expect "cudart_static" grep -A 8 '^build app_with_static_cudart:' consumer/out/build.ninja
  expect "on the CPU" env -i CUSHIM_SYSTEM_ROOT=/nowhere consumer/out/app_with_static_cudart
  echo "ok: an unedited CMake project, redirected"
}

way_beside() {
  command -v nvcc >/dev/null || { echo "skipped: there is no nvcc"; return; }
  new_consumer beside
  expect "unchanged links CUDA::cublas beside" cmake -S consumer -B consumer/out "-DCMAKE_PREFIX_PATH=$installed"
  cmake --build consumer/out >&3
  expect "beside cushim's drop-in" consumer/out/unchanged
  echo "ok: NVIDIA's library beside the drop-in is reported"
}

flags_of() { PKG_CONFIG_PATH=$(find "$installed" -name pkgconfig) pkg-config --cflags --libs "$@"; }

# shellcheck disable=SC2046
way_nvcc() {
  command -v nvcc >/dev/null || { echo "skipped: there is no nvcc"; return; }
  new_consumer nvcc
  nvcc -std=c++17 consumer/chevrons.cu $(flags_of cushim-dropin) -o consumer/chevrons
  expect "no GPU (disabled): CUDA_ERROR_NO_DEVICE" env CUSHIM_DISABLE=all consumer/chevrons
  nvcc -std=c++20 -x cu consumer/simulated.cpp $(flags_of cushim-testing) -o consumer/simulated
  expect "42 on a simulated" consumer/simulated
  echo "ok: nvcc, with pkg-config's flags"
}

# CUDA_COMPILE is a compiler with its options for .cu files.
# shellcheck disable=SC2046,SC2086
way_dropin_cudart() {
  new_consumer one-binary
  ${CUDA_COMPILE:?} consumer/{kernels.cu,backend.cpp,app.cpp} $(flags_of cushim-dropin-cudart) -o consumer/app
  on_every_host consumer/app
  echo "ok: the drop-in for cudart, with $CUDA_COMPILE"
}

# shellcheck disable=SC2046
way_cuda() {
  command -v nvcc >/dev/null || { echo "skipped: there is no nvcc"; return; }
  new_consumer cuda
  build_with_cmake "-DCMAKE_PREFIX_PATH=$installed"
  ctest --test-dir consumer/out --no-tests=error --output-on-failure >&3
  nvcc -cudart none consumer/saxpy_test.cu $(flags_of cushim-cudart) -o consumer/saxpy
  expect "the last is 1999" consumer/saxpy
  meson setup consumer/by-meson consumer "-Dpkg_config_path=$(find "$installed" -name pkgconfig)" >&3
  meson test -C consumer/by-meson >&3
  echo "ok: .cu files, with CMake and CTest, pkg-config and Meson"
}

# shellcheck disable=SC2046
way_other_headers() {
  new_consumer pkg-config
  cc consumer/older.c -DAS_WITH_OLDER_HEADERS $(flags_of cushim-dropin) -o consumer/older
  expect "CUDA_SUCCESS" "$installed/bin/cushim" simulate -- consumer/older
  mkdir consumer/newer
  echo '#define CUDA_VERSION 99000' >consumer/newer/cuda.h
  expect "rebuild cushim with these headers" cc -isystem consumer/newer -fsyntax-only -include cuda.h -xc /dev/null $(flags_of cushim-dropin)
  echo "ok: the drop-in, with other headers"
}

for_install=("-Dnvidia_include_dirs=$headers" -Dtests=disabled -Dexamples=disabled "${quick[@]}" --prefix="$work/prefix" --libdir=lib)
quick_cmake=("-DCUSHIM_NVIDIA_INCLUDE_DIRS=$headers" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG= -DCMAKE_UNITY_BUILD=ON)
for way in "${@:3}"; do "way_$way"; done
