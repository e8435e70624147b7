#!/usr/bin/env bash
# run.sh CUSHIM PYTHON [CLIENT...]: runs public compilers on the simulated GPU, with every detector on.
set -euo pipefail
cushim=$1 python=$2
shift 2
(($#)) || set -- bindings core cudnn_frontend drjit halide iree jax numba taichi tinygrad tinygrad_ptx triton tvm
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

failed=0
for client; do
  echo "== $client"
  choice=()
  [[ $client == tinygrad_ptx ]] && choice=(DEV=CUDA:PTX)
  # A home of its own, so that no client finds a kernel in its cache.
  env HOME="$scratch" XDG_CACHE_HOME="$scratch" PYTHONDONTWRITEBYTECODE=1 "${choice[@]}" \
    "$cushim" simulate --error-exitcode 9 --trace "$scratch/trace" -- \
    "$python" -m pytest --quiet --tb=short --disable-warnings --capture=no -p no:cacheprovider "$here/${client%_ptx}_test.py" || failed=1
  grep -q -E '^(launch|cudnnBackendExecute) ' "$scratch/trace" || { echo "$client launched no kernel"; failed=1; }
done
exit $failed
