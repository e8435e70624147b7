# Builds the library, and defines cushim_lib, cushim_dep and cushim_dropin_dep.
config = configuration_data()
foreach library, supported : have
  config.set10('CUSHIM_HAVE_' + library.to_upper(), supported)
endforeach
config.set('CUSHIM_CUDNN_MAJOR', cudnn_major)
config.set_quoted('CUSHIM_VERSION', meson.project_version())
config.set_quoted('CUSHIM_STUBS_FROM_BINDIR', stubs_from_bindir)
config.set_quoted('CUSHIM_STUBS_INSTALLED', get_option('prefix') / stubs_install_dir)
configure_file(output: 'cushim_config.h', configuration: config)

subdir('api')

os = is_windows ? 'platform/windows' : 'platform/posix'
platform_sources = files(
  'platform/binary.cpp', 'platform/elf.cpp', 'platform/files.cpp', 'platform/ld_cache.cpp', 'platform/lifetime.cpp',
  'platform/mach_o.cpp', 'platform/pe.cpp', 'platform/text.cpp',
  os / 'child.cpp', os / 'files.cpp', os / 'library.cpp', os / 'lifetime.cpp', os / 'process.cpp', os / 'writing.cpp',
) + (is_windows ? files(os / 'win32.cpp') : [])
console_sources = files(os / 'console.cpp')

loader_sources = files(
  'loader/availability.cpp', 'loader/bindings.cpp', 'loader/blas_rules.cpp', 'loader/c_api.cpp', 'loader/candidate.cpp',
  'loader/catalogue.cpp', 'loader/devices.cpp', 'loader/diagnosis.cpp', 'loader/dnn_rules.cpp',
  'loader/driver_rules.cpp', 'loader/error.cpp', 'loader/loading.cpp', 'loader/log.cpp', 'loader/mapped_driver.cpp',
  'loader/nvrtc_rules.cpp', 'loader/printing.cpp', 'loader/probe.cpp', 'loader/report.cpp', 'loader/report_json.cpp',
  'loader/report_text.cpp', 'loader/search.cpp', 'loader/selection.cpp', 'loader/set_rules.cpp', 'loader/settings.cpp',
  'loader/simulation.cpp', 'loader/verdicts.cpp',
)
runtime_sources = files(
  'runtime/allocation.cpp', 'runtime/blas_lt.cpp', 'runtime/buffer.cpp', 'runtime/context.cpp', 'runtime/device.cpp',
  'runtime/event.cpp', 'runtime/graph.cpp', 'runtime/guards.cpp', 'runtime/handles.cpp', 'runtime/releases.cpp',
  'runtime/stream.cpp', 'runtime/stream_pool.cpp', 'runtime/stream_state.cpp', 'runtime/warm_up.cpp',
  'kernels/compiler.cpp', 'kernels/disk_cache.cpp', 'kernels/includes.cpp', 'kernels/kernel_cache.cpp',
  'kernels/launch.cpp', 'kernels/module.cpp', 'kernels/nvrtc.cpp', 'kernels/target.cpp',
)

is_shared = get_option('default_library') == 'shared'
usage_args = is_shared ? ['-DCUSHIM_SHARED'] : []
system_deps = [threads_dep, dl_dep]
part = {
  'include_directories': [public_include, private_include, table_include],
  'cpp_args': usage_args + ['-DCUSHIM_BUILDING'] + cpp.get_supported_arguments('-ffunction-sections', '-fdata-sections'),
  'gnu_symbol_visibility': 'inlineshidden',
  'pic': true,
}

# The loader runs once and waits on the disk, so it is built for size. The runtime is built for speed.
for_size = get_option('optimization') in ['2', '3'] ? ['optimization=s'] : []
# GCC would give each file its own variants of std::string's members, which the linker cannot merge.
no_clones = cpp.get_id() == 'gcc' ? ['-fno-ipa-sra', '-fno-ipa-cp', '-fno-partial-inlining'] : []
small_part = part + {'override_options': for_size, 'cpp_args': part['cpp_args'] + no_clones}
platform_lib = static_library('platform', platform_sources, kwargs: small_part)
parts = [
  platform_lib,
  static_library('loader', loader_sources, kwargs: small_part),
  static_library('runtime', runtime_sources, kwargs: part),
]
if have['driver']
  # One object for each library, so that a program carries only the tables that it uses.
  parts += static_library(
    'tables', table_sources, table_headers,
    dependencies: nvidia_headers_dep, override_options: ['unity=off'] + for_size, kwargs: part,
  )
endif

only_the_api = is_windows or is_macos ? {} : {
  'link_args': '-Wl,--version-script=' + meson.current_source_dir() / 'cushim.map',
  'link_depends': 'cushim.map',
}
cushim_lib = build_target(
  'cushim',
  target_type: is_shared ? 'shared_library' : 'static_library',
  link_whole: parts,
  dependencies: system_deps,
  install: true,
  kwargs: is_shared ? {'version': meson.project_version()} + only_the_api : {},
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

if have['driver']
  dropin_lib = static_library(
    'cushim-dropin', dropin_sources,
    dependencies: cushim_dep.partial_dependency(compile_args: true, includes: true, sources: true),
    cpp_args: cpp.get_supported_arguments('-ffunction-sections', '-fdata-sections', '-Wno-deprecated-declarations'),
    gnu_symbol_visibility: 'inlineshidden',
    override_options: ['unity=off'],
    pic: true,
    install: true,
  )
  cushim_dropin_dep = declare_dependency(link_with: dropin_lib, dependencies: cushim_dep)
endif
