# cuBLAS, cuBLASLt and cuDNN, on a real GPU and on the simulated one.
math_deps = dropin_deps + declare_dependency(include_directories: stand_in_includes)
math_test = executable(
  'math_test', 'blas_test.cpp', 'blas_lt_test.cpp', 'blas_lt_limits_test.cpp', 'dnn_test.cpp', 'graph_test.cpp',
  dependencies: math_deps, kwargs: test_program,
)
math_mistakes_test = executable(
  'math_mistakes_test', 'mistakes_test.cpp', dependencies: math_deps + testing_alone_dep, kwargs: test_program,
)
libraries_numbers_test = executable(
  'libraries_numbers_test', 'libraries_test.cpp',
  dependencies: math_deps, kwargs: test_program,
)
exact = simulated + {'CUSHIM_SIM_DETECT': 'races,uninitialized'}
runs += [
  ['libraries through the runtime, simulated', 'simulated', libraries_numbers_test, simulated],
  ['libraries through the runtime', 'gpu', libraries_numbers_test, {}],
  ['libraries', 'gpu', math_test, {}],
  ['libraries, simulated', 'simulated', math_test, exact],
  ['libraries, simulated without vector instructions', 'simulated', math_test, exact + {'CUSHIM_SIM_SIMD': 'portable'}],
  ['mistakes in library calls', 'host', math_mistakes_test, {}],
]
