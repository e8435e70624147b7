# Sourced by the scripts in this folder. It uses the tools that are installed, and fetches the rest into .deps/.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
deps=$PWD/.deps
export PATH=$PATH:$deps/debian/usr/bin:$deps/python/bin
export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$deps/debian/usr/lib/python3/dist-packages:$deps/python
export PYTHONDONTWRITEBYTECODE=1

say() { printf '== %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

# For what cannot live in a folder of its own, such as a compiler.
install_packages() {
  local package missing=() as_root=()
  have apt-get || die "install these, or their like on this system: $*"
  for package; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *' installed' ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || { have sudo || die "run this as root: apt-get install ${missing[*]}"; as_root=(sudo); }
  say "installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Needs no privileges.
unpack_packages() {
  have apt-get || die "install these, or their like on this system: $*"
  say "fetching $* into .deps/"
  mkdir -p "$deps/apt/lists/partial" "$deps/debian"
  local apt=(apt-get -qq -o "Dir::State::Lists=$deps/apt/lists" -o "Dir::Cache=$deps/apt" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  (cd "$deps/apt" && "${apt[@]}" download "$@" && for file in *.deb; do dpkg -x "$file" "$deps/debian" && rm "$file"; done)
}

run_pip() {
  python3 -m pip --version >/dev/null 2>&1 || unpack_packages python3-pip python3-distutils python3-lib2to3
  python3 -m pip --disable-pip-version-check --quiet "$@"
}

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

# conda_prefix NAME PACKAGE...: makes .deps/NAME, once.
conda_prefix() {
  local prefix=$deps/$1 client
  [[ -e $prefix/.complete ]] && return
  client=$(conda_client) || die "this needs micromamba, mamba or conda"
  say "fetching $1 from conda-forge into .deps/"
  "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${@:2}" >/dev/null
  touch "$prefix/.complete"
}

# conda_headers CUDA CUDNN_MAJOR: sets $headers to a list of folders. Their licence keeps them out of the repository.
conda_headers() {
  local crt=crt nvrtc=$1
  [[ $1 == 12.0 ]] && crt=nvcc nvrtc=12.1
  conda_prefix "cuda-$1" --no-deps "cuda-version=$1" cuda-{cudart-dev,"$crt-dev",driver-dev,cccl}_linux-64 libcublas-dev
  conda_prefix "nvrtc-$nvrtc" --no-deps "cuda-version=$nvrtc" cuda-nvrtc-dev
  if [[ $2 == 8 ]]; then conda_prefix cudnn-8 --no-deps cudnn=8.9; else conda_prefix cudnn-9 --no-deps libcudnn-dev=9; fi
  headers=$deps/cuda-$1/targets/x86_64-linux/include,$deps/nvrtc-$nvrtc/targets/x86_64-linux/include,$deps/cudnn-$2/include
  [[ $1 == 12.0 ]] && return # conda-forge has no more for it
  # NCCL is left out: its header comes only with the library, at 333 MB.
  conda_prefix "libraries-$1" --no-deps "cuda-version=$1" libcu{fft,rand,sparse,solver}-dev "libnvjitlink-dev=${1%.*}" cuda-profiler-api
  headers+=,$deps/libraries-$1/targets/x86_64-linux/include
}

wheel_headers() {
  headers=$deps/headers
  [[ -e $headers ]] && return
  say "fetching NVIDIA's headers into .deps/"
  run_pip --version >/dev/null
  python3 codegen/fetch_headers.py "$headers" >/dev/null
}

can_include() {
  local folder flags=()
  while IFS= read -r folder; do flags+=("-isystem$folder"); done < <(tr , '\n' <<<"$headers" | grep .)
  printf '#include <%s>\n' "$@" | "${CXX:-c++}" "${flags[@]}" -E -x c++ - >/dev/null 2>&1
}

# Sets $headers to folders that hold the headers of the first five libraries, and of the others that are cheap to get.
find_headers() {
  headers=$(python3 -m codegen.find_headers | paste -sd, -)
  if can_include cuda.h cublasLt.h cudnn.h nvrtc.h; then
    say "using NVIDIA's headers from ${headers:-the system}"
  else
    wheel_headers
  fi
  if ! can_include nvml.h && conda_client >/dev/null; then
    conda_prefix nvml --no-deps cuda-nvml-dev
    headers+=${headers:+,}$deps/nvml/targets/x86_64-linux/include
  fi
}

find_tools() {
  have "${CXX:-c++}" || install_packages g++
  have python3 || install_packages python3
  if ! have meson || ! have ninja; then
    if have apt-get; then
      unpack_packages meson ninja-build python3-pkg-resources
    else
      say "fetching Meson and Ninja into .deps/"
      run_pip install --target "$deps/python" meson ninja
    fi
  fi
}

# Sets $doctest to a folder that holds nothing but doctest/doctest.h, and so suits a cross compiler too.
find_doctest() {
  local prefix
  doctest=$deps/doctest
  [[ -e $doctest/doctest/doctest.h ]] && return
  for prefix in /usr /usr/local "${CONDA_PREFIX:-/usr}" ''; do [[ -n $prefix && -e $prefix/include/doctest/doctest.h ]] && break; done
  if [[ -z $prefix ]] && have apt-get; then
    unpack_packages doctest-dev && prefix=$deps/debian/usr
  elif [[ -z $prefix ]]; then
    conda_prefix doctest-package doctest && prefix=$deps/doctest-package
  fi
  mkdir -p "$doctest/doctest"
  cp "$prefix/include/doctest/doctest.h" "$doctest/doctest/"
}

# configure NAME OPTION...: sets up build/NAME for this tree or for $project, or brings its options up to date.
configure() {
  local again=() options=("-Dnvidia_include_dirs=${headers:-}" "-Ddoctest_include_dir=${doctest:-}" "${@:2}")
  [[ -e build/$1/build.ninja && $(cat "build/$1/.options" 2>/dev/null) == "${options[*]}" ]] && return
  [[ -e build/$1/build.ninja ]] && again=(--wipe)
  say "configuring build/$1"
  mkdir -p build
  meson setup "${again[@]}" "build/$1" "${project:-.}" "${options[@]}" >"build/$1.log" 2>&1 || { cat "build/$1.log"; exit 1; }
  echo "${options[*]}" >"build/$1/.options"
}

configure_for_tests() { configure test -Dtests=enabled -Dwerror=true -Doptimization=2 -Dunity=on -Dunity_size=1000; }

compile() {
  say "building build/$1"
  ninja -C "build/$1" "${@:2}" | { grep --line-buffered -vE '^\[[0-9]+/[0-9]+\]|^ninja: (Entering|no work)|statically linked|in function .cushim::platform' || true; }
}

# run_tests NAME MESON_TEST_OPTION...
run_tests() {
  say "testing build/$1"
  rm -f "build/$1"/meson-logs/testlog*
  ${FIXED_ADDRESSES:+setarch -R} meson test -C "build/$1" --no-rebuild "${@:2}" >/dev/null || true
  python3 ci/summarize.py "build/$1/meson-logs/testlog.json" "${ALLOWED_SKIPS:-}"
}

# python_with NAME PIP_ARGUMENT...: sets $python to that of a virtual environment in .deps/, which is made once.
python_with() {
  python=$deps/$1/bin/python
  [[ -e $deps/$1/.complete ]] && return
  python3 -m venv --without-pip "$deps/$1"
  PYTHONPATH='' run_pip --python "$python" install "${@:2}" # or pip would leave out what it finds there
  touch "$deps/$1/.complete"
}
