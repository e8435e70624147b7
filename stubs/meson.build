# Builds the stand-ins for NVIDIA's libraries into this folder, and defines for the rest of the build:
#   stubs_dir       the folder
#   stubs_built     for a test's `depends`
#   cushim_testing_dep
#   simulated_env   an environment in which cushim loads them

stubs_dir = meson.current_build_dir()
simulated_env = environment({'CUSHIM_DRIVER_PATH': stubs_dir})
stubs_include = include_directories('.')

# Each folder adds its sources to stub_sources, under its library's name.
stub_sources = {}
subdir('ptx')
subdir('driver')
foreach folder : ['blas', 'dnn']
  if have[folder]
    subdir(folder)
  endif
endforeach

stub_names = {'driver': 'cuda', 'blas': 'cublas', 'blas_lt': 'cublasLt', 'dnn': 'cudnn'}
stub_majors = {'driver': '1', 'dnn': cudnn_major}
if have['blas']
  major = cpp.get_define('CUBLAS_VER_MAJOR', prefix: '#include <cublasLt.h>', args: nvidia_include_args)
  stub_majors += {'blas': major, 'blas_lt': major}
endif

stub_targets = []
foreach library, sources : stub_sources
  name = stub_names[library]
  major = stub_majors[library]
  exports = custom_target(
    input: sources,
    output: [library + '_exports.cpp', library + (is_windows ? '.def' : '.map')],
    depfile: library + '_exports.d',
    depend_files: scanner,
    env: {'PYTHONPATH': meson.project_source_root() / 'src/api/generator', 'PYTHONDONTWRITEBYTECODE': '1'},
    command: [
      python, files('common/generate.py'), library,
      # NVIDIA's libraries version their symbols by their soname. The driver does not.
      '--node=' + (library == 'driver' ? '' : 'lib@0@.so.@1@'.format(name, major)),
      '--outputs', '@OUTPUT@', '--depfile', '@DEPFILE@', '--sources', '@INPUT@', '--preprocessor', nvidia_preprocessor,
    ],
  )

  if is_windows
    name = library == 'driver' ? 'nvcuda' : '@0@64_@1@'.format(name, major)
    # Meson 1.0 cannot take a generated file as vs_module_defs.
    def_option = cpp.get_argument_syntax() == 'msvc' ? '/DEF:' : ''
    linking = {'name_prefix': '', 'link_depends': exports[1], 'link_args': def_option + exports[1].full_path()}
  else
    linking = {
      'soversion': major,
      'link_depends': exports[1],
      'install_rpath': is_macos ? '@loader_path' : '$ORIGIN',
      # Like the real ones, a stand-in stays mapped: its exit handlers and queued work outlive a dlclose.
      'link_args': is_macos ? [] : ['-Wl,--version-script=' + exports[1].full_path(), '-Wl,-z,nodelete'],
    }
  endif

  stub_targets += shared_library(
    name, sources, exports[0], 'common/failure.cpp',
    include_directories: [stubs_include, public_include, private_include],
    # Without cuda.h's renaming macros, each revision of a driver function goes by its own exported name.
    cpp_args: library == 'driver' ? ['-D__CUDA_API_VERSION_INTERNAL'] : [],
    dependencies: [nvidia_headers_dep, library == 'driver' ? [ptx_dep, system_deps] : []],
    link_with: library == 'driver' ? platform_lib : stub_targets[0],
    gnu_symbol_visibility: 'inlineshidden',
    install: true,
    install_dir: stubs_install_dir,
    kwargs: linking,
  )
endforeach

testing_lib = static_library(
  'cushim-testing', 'testing/testing.cpp',
  include_directories: [stubs_include, private_include],
  dependencies: cushim_dep.partial_dependency(compile_args: true, includes: true),
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
  install: true,
)
# The stand-ins are loaded, not linked, so this is what makes a build of a test bring them along.
stubs_built = custom_target(
  output: 'cushim_stubs_built.h', capture: true, command: [python, '-c', ''], depends: stub_targets,
)
testing_alone_dep = declare_dependency(
  link_with: testing_lib,
  compile_args: '-DCUSHIM_STUB_DIR="@0@"'.format(stubs_dir.replace('\\', '/')),
  sources: stubs_built,
)
cushim_testing_dep = declare_dependency(dependencies: [testing_alone_dep, cushim_dep], variables: {'stubdir': stubs_dir})
