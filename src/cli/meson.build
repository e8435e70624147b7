cushim_command = executable(
  'cushim', 'checks.cpp', 'doctor.cpp', 'main.cpp', 'options.cpp', 'simulate.cpp', 'workloads.cpp', console_sources,
  dependencies: internals_dep,
  cpp_args: cpp.get_supported_arguments('-Wno-deprecated-declarations'),
  install: true,
)
