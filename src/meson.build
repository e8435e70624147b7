# Builds the library, and defines cushim_lib, cushim_dep, cushim_dropin_dep and cushim_dropin_cudart_dep.
configure_file(
  input: 'cushim_config.h.in', output: 'cushim_config.h', format: 'cmake@',
  configuration: {'STUBS_FROM_BINDIR': stubs_from_bindir, 'STUBS_INSTALLED': get_option('prefix') / stubs_install_dir},
)

subdir('tables')

# By the folder that they are in, but for these.
groups = {
  'tables/dropin/': 'dropin',
  'tables/cudart_modules': 'cudart_modules',  # it exports a name, which only programs that use cudart should carry
  '/console.cpp': 'console',  # only the command and the tests need it
}
sources = {}
foreach path : fs.read('sources.txt').split()
  group = path.split('/')[0]
  foreach part_of_path, own_group : groups
    group = path.contains(part_of_path) ? own_group : group
  endforeach
  if not path.contains(is_windows ? '/posix/' : '/windows/')
    sources += {group: sources.get(group, []) + files(path)}
  endif
endforeach

is_shared = get_option('default_library') == 'shared'
usage_args = is_shared ? ['-DCUSHIM_SHARED'] : []
system_deps = [threads_dep, dl_dep]
# One unique symbol, such as those of <compare> in a debug build, keeps a plug-in from ever being unloaded.
library_args = cpp.get_supported_arguments('-ffunction-sections', '-fdata-sections', '-fno-gnu-unique')
if not is_windows
  library_args += '-include' + meson.current_source_dir() / 'platform/hidden_templates.hpp'
endif
# The library has no hot loops, so these passes take a quarter of its build and make it no smaller or faster.
# Without them, GCC cannot tell which values are initialised.
if cpp.get_id() == 'gcc'
  library_args += fs.read('gcc_passes.txt').split()
endif
part = {
  'include_directories': [public_include, private_include, table_include],
  'cpp_args': usage_args + ['-DCUSHIM_BUILDING'] + library_args,
  'gnu_symbol_visibility': 'inlineshidden',
  'pic': true,
  'build_by_default': is_top_level,
}
# A parent project does not edit these files, and compiles them several times faster as one.
as_one = ['unity_size=1000'] + (is_top_level ? [] : ['unity=on'])

# The loader runs once and waits on the disk, so it is built for size. The runtime is built for speed.
is_optimized = get_option('optimization') in ['2', '3']
for_size = is_optimized ? ['optimization=s'] : []
small_part = part + {'override_options': for_size + as_one}
platform_sources = sources['base'] + sources['platform']
loader_sources = sources['loader'] + sources['tables'] + sources['report'] + record_sources
# The simulated GPU links this part alone.
platform_lib = static_library('platform', platform_sources, kwargs: small_part)
if is_top_level or get_option('tests').enabled()
  parts = [platform_lib, static_library('loader', loader_sources, kwargs: small_part)]
else
  # As one unit they read the standard headers once, which a parent project would otherwise wait for twice.
  parts = [static_library('loader', platform_sources, loader_sources, kwargs: small_part)]
endif
parts += [
  static_library(
    'runtime', sources['runtime'], sources['kernels'],
    override_options: as_one + (is_optimized ? ['optimization=2'] : []), kwargs: part,
  ),
  # An object for each library, so that a program carries only the tables that it uses.
  static_library(
    'tables', sources['cudart_modules'], table_sources, table_headers,
    dependencies: nvidia_headers_dep, override_options: for_size + ['unity=off'], kwargs: part,
  ),
]

only_the_api = is_windows or is_macos ? {} : {
  'link_args': '-Wl,--version-script=' + meson.current_source_dir() / 'cushim.map',
  'link_depends': 'cushim.map',
}
# Structs may grow in a minor release, so a program that was linked with one must not load another.
version_parts = meson.project_version().split('.')
soversion = '@0@.@1@'.format(version_parts[0], version_parts[1])
cushim_lib = build_target(
  'cushim' + postfix,
  target_type: is_shared ? 'shared_library' : 'static_library',
  link_whole: parts,
  dependencies: system_deps,
  build_by_default: ships_libraries,
  install: ships_libraries or is_shared,
  kwargs: is_shared ? {'version': meson.project_version(), 'soversion': soversion} + only_the_api : {},
)
cushim_dep = declare_dependency(
  link_with: cushim_lib,
  include_directories: [public_include, table_include],
  compile_args: usage_args,
  sources: table_headers,
  dependencies: [system_deps, nvidia_headers_dep],
)
# For the command and for tests of the private parts, which a shared build does not export.
internals_dep = declare_dependency(
  link_with: parts,
  include_directories: [public_include, private_include, table_include],
  compile_args: usage_args + ['-DCUSHIM_BUILDING'],
  sources: table_headers,
  dependencies: [system_deps, nvidia_headers_dep],
)

# nvml.h would import its functions from the DLL.
dropin_args = is_windows ? ['-DNVML_STATIC_IMPORT'] : []
# An object for each library, so that the linker shows which of them a program calls.
dropin_part = {
  'dependencies': cushim_dep.partial_dependency(compile_args: true, includes: true, sources: true),
  'include_directories': private_include,
  'cpp_args': library_args + cpp.get_supported_arguments('-Wno-deprecated-declarations'),
  'gnu_symbol_visibility': 'inlineshidden',
  'override_options': ['unity=off'],
  'pic': true,
  'build_by_default': ships_libraries,
  'install': ships_libraries,
}
if have['driver']
  dropin_lib = static_library('cushim-dropin' + postfix, dropin_sources, kwargs: dropin_part)
  cushim_dropin_dep = declare_dependency(link_with: dropin_lib, dependencies: cushim_dep, compile_args: dropin_args)
endif
if have['cudart']
  dropin_cudart_lib = static_library(
    'cushim-dropin-cudart' + postfix, sources['dropin'], dropin_cudart_sources, kwargs: dropin_part,
  )
  cushim_dropin_cudart_dep = declare_dependency(
    link_with: dropin_cudart_lib,
    dependencies: cushim_dropin_dep,
    include_directories: cpp.get_argument_syntax() == 'msvc' ? [] : ['../include/cushim/dropin_cudart'],
  )
endif
