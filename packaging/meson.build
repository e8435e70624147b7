# Installs the headers, and describes the libraries to Meson, pkg-config and CMake.
install_subdir('../include/cushim', install_dir: get_option('includedir'), exclude_directories: 'api')

# A C program needs to be told the C++ runtime.
runtime_libs = []
if not is_shared and cpp.get_argument_syntax() != 'msvc'
  runtime_libs = [cpp.get_define('_LIBCPP_VERSION', prefix: '#include <cstddef>') == '' ? '-lstdc++' : '-lc++', '-lm', '-pthread']
  runtime_libs += is_windows or is_macos ? [] : ['-ldl']
endif

pkg = import('pkgconfig')
meson.override_dependency('cushim', cushim_dep)
pkg.generate(
  name: 'cushim', description: 'Uses CUDA where it exists, and says why not elsewhere',
  libraries: ['-L${libdir}', '-lcushim'] + runtime_libs, extra_cflags: usage_args + nvidia_include_args,
)
if have['driver']
  meson.override_dependency('cushim-dropin', cushim_dropin_dep)
  pkg.generate(
    name: 'cushim-dropin', description: 'NVIDIA\'s C functions, each library loaded at its first call',
    libraries: ['-L${libdir}', '-lcushim-dropin'], requires: 'cushim',
  )
endif
if have_simulator
  meson.override_dependency('cushim-testing', cushim_testing_dep)
  pkg.generate(
    name: 'cushim-testing', description: 'Controls cushim\'s simulated GPU', requires: 'cushim',
    # The stand-ins are looked for under the run path, which moves with the prefix.
    libraries: ['-L${libdir}', '-lcushim-testing'] + (is_windows ? [] : ['-Wl,-rpath,${libdir}']),
    variables: {'stubdir': '${libdir}/cushim/stubs'},
  )
endif

cmake_dir = get_option('libdir') / 'cmake' / 'cushim'
cmake_values = {
  'VERSION': meson.project_version(),
  'INCLUDE_FROM_HERE': run_command(
    relative_path, get_option('prefix') / get_option('includedir'), get_option('prefix') / cmake_dir, check: true,
  ).stdout().strip(),
  'DEFINITIONS': is_shared ? 'CUSHIM_SHARED' : '',
  'RUNTIME_LIBS': ';'.join(runtime_libs),
  'NVIDIA_INCLUDE_DIRS': ';'.join(nvidia_include_dirs),
}
foreach name : ['cushim-config.cmake', 'cushim-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values, format: 'cmake@', install_dir: cmake_dir)
endforeach
