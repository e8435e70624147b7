# Each run is seeded, and starts from a few valid inputs.
fuzzing = ['-fsanitize=fuzzer']
seeds = {
  'binary': shared_library('seed', '../loader/fake_library.cpp', override_options: ['b_sanitize=none', 'b_lundef=false']),
  'ptx': files('seed.ptx'),
}
foreach name, seed : seeds
  fuzzer = executable(
    name + '_fuzzer', name + '_fuzzer.cpp',
    include_directories: ['..', private_include, public_include], link_with: platform_lib, dependencies: [ptx_dep, system_deps],
    link_args: fuzzing,
  )
  test(
    name + ' fuzzer', find_program('sh'), suite: 'fuzz', timeout: 600,
    args: ['-c', '"$0" -seed=1 -runs=$1 -max_len=70000 -timeout=20 "-seed_inputs=$2"', fuzzer, name == 'ptx' ? '40000' : '30000', seed],
  )
endforeach
