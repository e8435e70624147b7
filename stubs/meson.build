# Builds the stand-ins for NVIDIA's libraries into this folder, and defines for the rest of the build:
#   stubs_dir       the folder
#   stubs_built     for a test's `depends`
#   cushim_testing_dep
#   cushim_cudart_dep   for `nvcc -cudart none`; not found where cudart's headers are not
#   simulated_env   an environment in which cushim loads them

stubs_dir = meson.current_build_dir()
simulated_env = environment({'CUSHIM_DRIVER_PATH': stubs_dir})
stand_in_includes = [include_directories('.'), simulator_includes]

stub_sources = {}
foreach path : fs.read('sources.txt').split()
  folder = path.split('/')[0]
  stub_sources += {folder: stub_sources.get(folder, []) + files(path)}
endforeach

# What goes into a folder's stand-in beside its entry points, where that is more than the folder itself.
recipes = {'driver': {'cpp_args': exported_names, 'link_with': device_lib}}
if 'math' in stub_sources
  math_lib = static_library(
    'math', stub_sources['math'],
    include_directories: stand_in_includes, cpp_args: exact_math, dependencies: nvidia_headers_dep, kwargs: part,
  )
  foreach folder : ['blas', 'blas_lt', 'dnn']
    recipes += {folder: {'cpp_args': exact_math, 'link_with': math_lib}}
  endforeach
endif
if catalogue['cudart_major'] != ''
  # The two majors differ only in their entry points.
  cudart_lib = static_library(
    'cudart-functions', stub_sources['cudart'],
    include_directories: stand_in_includes, cpp_args: exported_names, dependencies: nvidia_headers_dep, kwargs: part,
  )
  recipes += {
    'cudart': {'sources': [], 'cpp_args': exported_names, 'link_with': cudart_lib},
  }
endif

# codegen/FOLDER_exports.py writes a folder's entry points, or else the common one. A stand-in with no folder refuses every call.
stub_targets = []
stand_ins = {}
foreach stand_in : catalogue['stand_ins'].split('|')
  folder = catalogue[stand_in + '.folder']
  recipe = recipes.get(folder, {})
  own_sources = stub_sources.get(folder, [])
  generator = '../codegen/@0@_exports.py'.format(folder)
  generator = fs.exists(generator) ? generator : '../codegen/stand_in_exports.py'
  exports = custom_target(
    output: [stand_in + '_exports.cpp', stand_in + (is_windows ? '.def' : '.map')],
    depfile: stand_in + '_exports.d',
    depend_files: generator_files,
    env: python_env,
    command: [python, files(generator), plan, stand_in, '--outputs', '@OUTPUT@', '--depfile', '@DEPFILE@', '--sources', own_sources],
  )

  name = catalogue[stand_in + (is_windows ? '.dll' : '.stem')]
  major = catalogue[stand_in + '.major']
  if is_windows
    # Meson 1.0 cannot take a generated file as vs_module_defs.
    def_option = cpp.get_argument_syntax() == 'msvc' ? '/DEF:' : ''
    linking = {'name_prefix': '', 'link_args': def_option + exports[1].full_path()}
  else
    linking = {
      'install_rpath': is_macos ? '@loader_path' : '$ORIGIN',
      # Like the real ones, a stand-in stays mapped: its exit handlers and queued work outlive a dlclose.
      'link_args': is_macos ? [] : ['-Wl,--version-script=' + exports[1].full_path(), '-Wl,-z,nodelete'],
    }
    # Meson gives each soversion a link without it, and two cannot have the same.
    if catalogue[stand_in + '.link'] == '1'
      linking += {'soversion': major}
    elif is_macos
      name += '.' + major
    else
      name += '.so'
      linking += {'name_suffix': major}
    endif
  endif

  target = shared_library(
    name, recipe.get('sources', own_sources), exports[0],
    include_directories: stand_in_includes,
    cpp_args: recipe.get('cpp_args', []),
    dependencies: [nvidia_headers_dep, system_deps],
    link_with: [recipe.get('link_with', []), common_lib, stand_ins.get('driver', [])],
    link_depends: exports[1],
    gnu_symbol_visibility: 'inlineshidden',
    build_by_default: is_top_level,
    install: is_top_level,
    install_dir: stubs_install_dir,
    kwargs: linking,
  )
  stand_ins += {stand_in: target}
  stub_targets += target
endforeach

# glibc loads an audit module apart from the program, and before a sanitizer's runtime. So it needs libc alone.
if host_machine.system() == 'linux'
  stub_targets += shared_module(
    'cushim-audit', simulator_sources['audit'],
    name_prefix: '',
    include_directories: simulator_includes,
    dependencies: dl_dep,
    cpp_args: '-fno-sanitize=all',
    link_args: '-fno-sanitize=all',
    override_options: ['b_sanitize=none', 'b_asneeded=true', 'cpp_eh=none'],
    gnu_symbol_visibility: 'inlineshidden',
    build_by_default: is_top_level,
    install: is_top_level,
    install_dir: stubs_install_dir,
  )
endif

testing_lib = static_library(
  'cushim-testing', simulator_sources['testing'],
  include_directories: simulator_includes,
  dependencies: cushim_dep.partial_dependency(compile_args: true, includes: true),
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
  build_by_default: is_top_level,
  install: is_top_level,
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
cushim_cudart_dep = dependency('', required: false)
if catalogue['cudart_major'] != ''
  cushim_cudart_dep = declare_dependency(
    link_with: stand_ins['cudart_' + catalogue['cudart_major']],
    dependencies: nvidia_headers_dep,
    sources: stubs_built,
    variables: {'stubdir': stubs_dir},
  )
endif
