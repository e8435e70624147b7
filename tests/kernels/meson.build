# Modules, launches, NVRTC and the disk cache.
kernels_test = executable(
  'kernels_test', 'kernels_test.cpp',
  dependencies: test_deps, kwargs: test_program,
)
compile_test = executable(
  'compile_test', 'compile_test.cpp', 'simulated_test.cpp',
  dependencies: test_deps + testing_alone_dep, kwargs: test_program,
)
runs += [['kernels, simulated', 'simulated', kernels_test, simulated], ['kernels', 'gpu', kernels_test, {}]]
runs += [['compiling', 'host', compile_test, {}]]
