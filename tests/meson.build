# Each test is in two suites: that of its folder, and one of host (needs no GPU), simulated and gpu (the same programs,
# on each kind of GPU).
test_include = include_directories('.')
run_cases = files('support/run_cases.py')
test_deps = [doctest_dep, internals_dep]
test_main = static_library('test-main', 'support/main.cpp', dependencies: doctest_dep, override_options: ['optimization=0'])
test_program = {
  'include_directories': test_include,
  'link_with': [test_main, static_library('console', sources['console'], dependencies: internals_dep)],
  'cpp_args': cpp.get_supported_arguments('-Wno-deprecated-declarations') + ['-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS'],
  # Tests spend their time in the library, and optimising them would triple the build.
  'override_options': ['optimization=0'],
}
is_sanitized = get_option('b_sanitize') != 'none'
is_native = not meson.is_cross_build()
# The cross file says how to start a program, since the runner between Meson and the test is native.
wrapper_env = {'CUSHIM_RUN_WITH': meson.get_external_property('run_with', '')}

skip_because = ['-c', 'import sys; print("1..1\\nok 1 # SKIP", sys.argv[1])']
test_env = {'TESTS': meson.current_source_dir(), 'CUSHIM_COMMAND': cushim_command.full_path()}
# Python tests keep the path that they are started with, on which ci/ puts the clients that it fetches.
inherited_path = run_command(python, '-c', 'import os; print(os.environ.get("PYTHONPATH", ""))', check: true).stdout().strip()
python_path = [python_env['PYTHONPATH'], meson.current_source_dir() / 'support', inherited_path]
tap_env = python_env + {'PYTHONPATH': (build_machine.system() == 'windows' ? ';' : ':').join(python_path)}
test_needs = [cushim_command]
if is_variable('missing_barrier')
  test_env += {'MISSING_BARRIER': missing_barrier.full_path()}
  test_needs += missing_barrier
endif
nvcc = find_program('nvcc', dirs: toolkit_bins, native: true, required: false)
# An nvcc from elsewhere may be newer than the headers, and call functions that this build does not know.
own_nvcc = ''
foreach folder : toolkit_bins
  own_nvcc = fs.exists(folder / 'nvcc') ? folder / 'nvcc' : own_nvcc
endforeach
ptxas = find_program('ptxas', dirs: toolkit_bins, native: true, required: false)
if ptxas.found() and is_native
  test_env += {'PTXAS': ptxas.full_path()}
endif

folders = ['base']
if have['driver']
  subdir('support')
  folders += ['loader']
endif
if have_simulator and have['blas'] and have['dnn'] and have['nvrtc']
  test_env += {'STUBS': stubs_dir}
  test_needs += stubs_built  # not the libraries, whose folder Meson would put on LD_LIBRARY_PATH
  dropin_deps = test_deps + declare_dependency(link_with: dropin_lib, compile_args: dropin_args)
  simulated = {'CUSHIM_DRIVER_PATH': stubs_dir, 'CUSHIM_SIM_COUNT': '2'}
  folders += [
    'tables', 'runtime', 'kernels', 'cli', 'codegen', 'docs',
    'simulator/ptx', 'simulator/tensor', 'simulator/images', 'simulator/device', 'simulator/detect', 'simulator/testing',
    'stubs/entry', 'stubs/driver', 'stubs/cudart', 'stubs/math', 'stubs/nvml',
  ]
endif

# A folder lists its tests. One of `runs` is [name, suite, doctest program, more of the environment], and one of
# `scripts` has the arguments for Python in place of the program.
foreach folder : folders
  runs = []
  scripts = []
  subdir(folder)
  common = {'protocol': 'tap', 'timeout': 3600, 'depends': test_needs}
  own_suite = folder.underscorify()
  foreach run : runs
    test(run[0], python, args: [run_cases, run[2]], suite: [run[1], own_suite], env: test_env + wrapper_env + run[3], kwargs: common)
  endforeach
  foreach script : scripts
    env = test_env + wrapper_env + tap_env + script[3]
    test(script[0], python, args: script[2], suite: [script[1], own_suite], env: env, kwargs: common)
  endforeach
endforeach
