# cushim/testing.hpp, and the variables that describe the simulated host.
testing_test = executable(
  'testing_test', 'controls_test.cpp', 'settings_test.cpp', 'suppressions_test.cpp', 'verdict_test.cpp',
  dependencies: dropin_deps + [ptx_dep, testing_alone_dep], kwargs: test_program,
)
runs += [['testing', 'host', testing_test, {}]]
