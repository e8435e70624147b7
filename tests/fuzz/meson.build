# Each run is seeded, and starts from a few valid inputs.
nvcc = find_program('nvcc', dirs: toolkit_bins, native: true)
images = []
foreach name, options : {
  'seed.cubin': ['-cubin'],
  'plain.fatbin': ['-fatbin', '-Xfatbin', '-compress=false'],
  'compressed.fatbin': ['-fatbin', '-Xfatbin', '-compress-all'],
}
  command = [nvcc, '-arch=sm_90', '-lineinfo', options, '@INPUT@', '-o', '@OUTPUT@']
  images += custom_target(input: '../support/triple.cu', output: name, command: command)
endforeach
library = shared_library('seed', '../loader/fake_library.cpp', override_options: ['b_sanitize=none', 'b_lundef=false'])

fuzzers = {
  'binary': {'seeds': library, 'runs': '30000'},
  'image': {'seeds': images, 'runs': '100000', 'sources': simulator_sources['images']},
  'link': {'seeds': files('link_seed.txt'), 'runs': '40000'},
  'ptx': {'seeds': files('seed.ptx'), 'runs': '40000'},
}
run = 'runs=$1; shift; IFS=,; "$0" -seed=1 -runs=$runs -max_len=70000 -timeout=20 "-seed_inputs=$*"'
fuzzing = []
foreach name, recipe : fuzzers
  fuzzer = executable(
    name + '_fuzzer', name + '_fuzzer.cpp', recipe.get('sources', []),
    include_directories: ['..', private_include, public_include],
    dependencies: [ptx_dep, nvidia_headers_dep],
    link_args: '-fsanitize=fuzzer',
  )
  test(name + ' fuzzer', find_program('sh'), suite: 'fuzz', timeout: 600, args: ['-c', run, fuzzer, recipe['runs'], recipe['seeds']])
  fuzzing += fuzzer
endforeach
alias_target('fuzzers', fuzzing, images, library)
