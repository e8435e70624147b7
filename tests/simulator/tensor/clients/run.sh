#!/usr/bin/env bash
# run.sh CUSHIM PYTHON [CLIENT...]: runs tensor-core kernels of public compilers and libraries on the simulated a100,
# h100, b200 and rtx5090, with every detector on. PYTHON has tests/clients/requirements.txt, and CUTLASS_INCLUDE names CUTLASS's headers.
set -euo pipefail
cushim=$1 python=$2
shift 2
(($#)) || set -- triton gluon tinygrad toolkit cutlass
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

simulate() { "$cushim" simulate --gpu "$gpu" --detect all --error-exitcode 9 -- "$@"; }

run_python() {
  HOME=$scratch XDG_CACHE_HOME=$scratch PYTHONPATH=$here/../../../clients PYTHONDONTWRITEBYTECODE=1 \
    simulate "$python" -m pytest --quiet --tb=short --disable-warnings --capture=no -p no:cacheprovider "$here/$1_test.py"
}

# run_program SOURCE NVCC_OPTION...
run_program() {
  nvcc -std=c++17 -cudart shared -gencode "arch=compute_$architecture,code=compute_$architecture" \
    "$here/$1" "${@:2}" -o "$scratch/program" && simulate "$scratch/program"
}

run_client() {
  case $1 in
    toolkit) run_program toolkit.cu "-DARCHITECTURE=${architecture%a}" ;;
    cutlass) run_program "cutlass_sm${architecture%a}.cu" -O1 -DNDEBUG --expt-relaxed-constexpr -I "$CUTLASS_INCLUDE" ;;
    *) run_python "$1" ;;
  esac
}

failed=0
for client; do
  pairs="a100:80 h100:90a"
  [[ $client == triton || $client == cutlass ]] && pairs+=" b200:100a"
  [[ $client == triton ]] && pairs+=" rtx5090:120a"
  for pair in $pairs; do
    gpu=${pair%:*} architecture=${pair#*:}
    echo "== $client on $gpu"
    run_client "$client" || failed=1
  done
done
exit $failed
