# cudart.
if not cushim_cudart_dep.found()
  subdir_done()
endif

# Windows has no run path.
beside_stubs = is_windows ? {'WINEPATH': stubs_dir} : {}
scope_test = executable(
  'cudart_test', 'scope_test.cpp',
  dependencies: dropin_deps + [cushim_cudart_dep, testing_alone_dep], kwargs: test_program,
)
runs += [['cudart in a scope', 'host', scope_test, beside_stubs]]

if not is_native or is_sanitized or host_machine.system() != 'linux'
  subdir_done()
endif
scripts += [['cudart exports', 'host', [files('exports_test.py'), toolkit_libs], {}]]
if own_nvcc == '' or get_option('optimization') == '0'
  scripts += [['nvcc programs', 'host', [skip_because, 'it needs an optimised build, and nvcc beside the headers'], {}]]
  subdir_done()
endif

toolkit = fs.parent(fs.parent(own_nvcc))
# Each is built as a user would, with nvcc's defaults but for these options.
shared = ['-cudart', 'shared', '-Xlinker', '-rpath=' + toolkit / 'lib64']
conformance_sources = []
foreach name : ['devices.cpp', 'graphs.cpp', 'kernels.cu', 'main.cpp', 'memory.cpp', 'per_thread.cpp', 'streams.cpp']
  conformance_sources += 'conformance' / name
endforeach
nvcc_programs = {
  'conformance': [conformance_sources, shared + ['-w', '-Xlinker', stubs_dir / 'libcuda.so.1']],
  'algorithms': ['programs/algorithms.cu', shared + ['-arch=compute_75', '-code=compute_75']],
  'separate': [['programs/separate_main.cu', 'programs/separate_unit.cu'], shared + ['-rdc=true', '--default-stream=per-thread']],
  'static': ['programs/minimal.cu', []],
}
built = {}
foreach name, recipe : nvcc_programs
  built += {
    name: custom_target(
      input: recipe[0], output: name, build_by_default: true,
      depend_files: ['conformance/show.hpp', 'programs/compare.hpp'],
      depends: name == 'conformance' ? stand_ins['driver'] : [],
      command: [nvcc, '@INPUT@', recipe[1], '-o', '@OUTPUT@'],
    ),
  }
endforeach
conformance = files('conformance_test.py')
scripts += [
  ['nvcc programs', 'host', [files('programs_test.py'), built['algorithms'], built['separate'], built['static']], {}],
  ['cudart conformance, simulated', 'simulated', [conformance, cushim_command, 'simulate', '--error-exitcode=0', '--', built['conformance']], {}],
  ['cudart conformance', 'gpu', [conformance, built['conformance']], {}],
]
