# What the simulated GPU says of the host's calls.
device_test = executable(
  'device_test', 'diagnoses_test.cpp', 'pools_test.cpp',
  dependencies: test_deps + testing_alone_dep, kwargs: test_program,
)
runs += [['device', 'host', device_test, {}]]
# Python loads the driver itself, so it must be a plain native one.
if is_native and not (is_sanitized or is_windows or is_macos)
  scripts += [['a long launch', 'simulated', files('long_launch_test.py'), simulated]]
endif
