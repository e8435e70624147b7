# The function tables and the drop-in.
tables_test = executable(
  'tables_test', 'bindings_test.cpp', 'one_answer_test.cpp', 'tables_test.cpp',
  dependencies: dropin_deps + testing_alone_dep, kwargs: test_program,
)
per_thread_test = executable(
  'per_thread_test', 'per_thread_test.cpp',
  dependencies: dropin_deps, kwargs: test_program,
)
runs += [['tables', 'host', tables_test, {}], ['per-thread streams', 'host', per_thread_test, {}]]

if not have['cudart'] or not is_native or is_sanitized or is_shared or host_machine.system() != 'linux'
  subdir_done()
endif
if own_nvcc == ''
  scripts += [['drop-in for cudart', 'host', [skip_because, 'it needs nvcc beside the headers'], {}]]
  subdir_done()
endif
nvcc_command = [
  own_nvcc, '@INPUT@', '-o', '@OUTPUT@', '-I' + meson.project_source_root() / 'include',
  '-I' + generated_include, dropin_cudart_lib, dropin_lib, cushim_lib,
]
program = custom_target(
  input: ['cudart/program.cu', 'cudart/unit.cu'], output: 'cudart_program', build_by_default: true,
  command: nvcc_command + ['-rdc=true', '--default-stream=per-thread'],
)
plugin = custom_target(
  input: 'cudart/plugin.cu', output: 'cudart_plugin.so', build_by_default: true,
  command: nvcc_command + ['-cudart', 'none', '-shared', '-Xcompiler', '-fPIC'],
)
foreach suite : ['host', 'simulated', 'gpu']
  scripts += [['drop-in for cudart, ' + suite, suite, [files('cudart/programs_test.py'), suite, program, plugin], {}]]
endforeach
