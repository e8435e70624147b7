# The PTX interpreter.
differential = declare_dependency(
  link_with: static_library('differential', 'differential.cpp', include_directories: test_include, dependencies: ptx_dep),
  dependencies: ptx_dep,
)
ptx_test = executable(
  'ptx_test',
  'contraction_test.cpp', 'instructions_test.cpp', 'known_answers_test.cpp', 'locations_test.cpp', 'moderate_sum_test.cpp',
  'parser_test.cpp', 'services_test.cpp', 'parallel_test.cpp', 'specialized_test.cpp', 'uninitialized_test.cpp', 'waits_test.cpp',
  dependencies: test_deps + [differential], kwargs: test_program,
)
runs += [['PTX', 'host', ptx_test, {}]]

programs_test = executable(
  'programs_test', 'programs_test.cpp',
  dependencies: test_deps, kwargs: test_program,
)
differential_test = executable(
  'differential_test', 'differential_test.cpp',
  dependencies: test_deps + differential, kwargs: test_program,
)
runs += [['whole kernels, simulated', 'simulated', programs_test, simulated], ['whole kernels', 'gpu', programs_test, {}]]
runs += [['instructions', 'gpu', differential_test, {}]]
