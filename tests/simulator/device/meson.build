# What the simulated GPU says of the host's calls.
device_test = executable(
  'device_test', 'diagnoses_test.cpp', 'pools_test.cpp',
  dependencies: test_deps + testing_alone_dep, kwargs: test_program,
)
runs += [['device', 'host', device_test, {}]]
