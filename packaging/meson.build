# Describes the libraries to Meson, and installs the headers with descriptions for pkg-config and CMake.
meson.override_dependency('cushim', cushim_dep)
meson.override_find_program('cushim', cushim_command)
if have['driver']
  meson.override_dependency('cushim-dropin', cushim_dropin_dep)
endif
if have['cudart']
  meson.override_dependency('cushim-dropin-cudart', cushim_dropin_cudart_dep)
endif
if have_simulator
  meson.override_dependency('cushim-testing', cushim_testing_dep)
  if cushim_cudart_dep.found()
    meson.override_dependency('cushim-cudart', cushim_cudart_dep)
  endif
endif
if get_option('wheel')
  subdir('python')
endif
if not ships_libraries
  subdir_done()
endif

install_subdir('../include/cushim', install_dir: get_option('includedir'))
install_subdir(generated_include / 'cushim', install_dir: get_option('includedir'))

arguments = ['--cudart=' + catalogue['cudart_major'], '--postfix=' + postfix, '--generated-include', generated_include]
arguments += is_shared ? ['--shared'] : []
arguments += have_simulator ? ['--simulator'] : []
foreach library, supported : have
  arguments += supported ? ['--dropin=' + catalogue[library + '.stem']] : []
endforeach
foreach name : ['prefix', 'bindir', 'includedir', 'libdir']
  arguments += '--@0@=@1@'.format(name, get_option(name))
endforeach
foreach folder : nvidia_include_dirs
  arguments += '--nvidia-include-dir=' + folder
endforeach
if has_msvc_runtime
  arguments += '--cxx-runtime=msvc'
else
  arguments += '--cxx-runtime=' + (cpp.get_define('_LIBCPP_VERSION', prefix: '#include <cstddef>') == '' ? 'stdc++' : 'c++')
endif

foreach template : ['cushim-config', 'cushim-config-version', 'cushim-targets', 'redirect']
  fs.read(template + '.cmake.in') # makes a change to it configure the build again
endforeach
described = meson.current_build_dir() / 'described'
run_command(
  python, files('describe.py'), arguments,
  '--version', meson.project_version(), '--system', host_machine.system(), '--output', described,
  check: true,
)
install_subdir(described, install_dir: get_option('libdir'), strip_directory: true)
