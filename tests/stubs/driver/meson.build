# The driver API, on a real GPU and on the simulated one.
driver_test = executable(
  'driver_test', 'graphs_test.cpp', 'launches_test.cpp', 'memory_test.cpp', 'ordering_test.cpp', 'scale_test.cpp',
  'waits_test.cpp', '../../../simulator/device/ordering.cpp',
  dependencies: test_deps + ptx_dep.partial_dependency(includes: true), kwargs: test_program,
)
runs += [['driver, simulated', 'simulated', driver_test, simulated], ['driver', 'gpu', driver_test, {}]]

conformance_test = executable(
  'conformance_test', 'conformance_test.cpp',
  dependencies: test_deps, kwargs: test_program,
)
runs += [['conformance, simulated', 'simulated', conformance_test, simulated], ['conformance', 'gpu', conformance_test, {}]]
