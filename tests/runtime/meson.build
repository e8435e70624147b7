# Contexts, streams, leases, buffers and graphs.
runtime_test = executable(
  'runtime_test', 'check_test.cpp', 'devices_test.cpp', 'ordering_test.cpp', 'property_test.cpp', 'singletons_test.cpp',
  'streams_test.cpp',
  dependencies: test_deps, kwargs: test_program,
)
simulated_runtime_test = executable(
  'simulated_runtime_test', 'simulated_test.cpp',
  dependencies: dropin_deps + testing_alone_dep, kwargs: test_program,
)
result_test = executable('result_test', 'result_test.cpp', dependencies: test_deps, kwargs: test_program)
runs += [['results', 'host', result_test, {}]]
runs += [['runtime, simulated', 'simulated', runtime_test, simulated], ['runtime', 'gpu', runtime_test, {}]]
runs += [['runtime, in a scope', 'host', simulated_runtime_test, {}]]

real_only = ['library_handles_test.cpp']
cudart = is_native and not is_sanitized ? cpp.find_library('cudart_static', dirs: toolkit_libs, required: false) : dependency('', required: false)
if nvcc.found() and cudart.found()
  command = [nvcc, '-c', '-arch=sm_75', '-Xcompiler', '-fPIC', '@INPUT@', '-o', '@OUTPUT@']
  real_only += ['cudart_test.cpp', custom_target(input: 'chevrons.cu', output: 'chevrons.o', command: command)]
else
  scripts += [['beside cudart', 'gpu', [skip_because, 'it needs nvcc and cudart'], {}]]
endif
real_runtime_test = executable('real_runtime_test', real_only, dependencies: dropin_deps + cudart, kwargs: test_program)
runs += [['runtime, with real libraries', 'gpu', real_runtime_test, {}]]
