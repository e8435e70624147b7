#!/usr/bin/env bash
# run.sh CUSHIM PYTHON [PYTEST_ARGUMENT...]: runs this folder's tests on the simulated GPU, as a user runs a suite.
set -euo pipefail
cushim=$1 python=$2
shift 2
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Caches of its own, so that every kernel is compiled.
export TRITON_CACHE_DIR=$scratch/triton TORCHINDUCTOR_CACHE_DIR=$scratch/inductor PYTHONDONTWRITEBYTECODE=1
PATH=$(dirname "$python"):$PATH # for ninja
"$cushim" simulate -- "$python" -m pytest --quiet --tb=short -p no:cacheprovider "$@"
