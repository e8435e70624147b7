# Finds NVIDIA's headers, and defines for the rest of the build:
#   have                 whether each library is supported, by its cushim::Library name
#   catalogue            the rest of what configure.py prints
#   plan                 its plan.json, for the generators
#   generator_files      what they depend on
#   nvidia_headers_dep   the headers, as system headers
#   public_include       cushim's headers, those that are generated too

scripts = files(
  'catalogue.py', 'configure.py', 'conversions.py', 'cudart_functions.py', 'cudart_majors.py', 'declarations.py',
  'dropin.py', 'fetch_headers.py', 'find_headers.py', 'forwards.py', 'generate.py', 'helpers.py', 'library.py',
  'plan.py', 'records.py', 'scan.py', 'stand_in_exports.py', 'stand_in_names.py', 'stand_ins.py', 'status_numbers.py',
  'tables.py',
)
foreach script : scripts
  fs.read(script) # makes a change to it configure the build again
endforeach

arguments = []
declared = fs.read(meson.project_source_root() / 'meson_options.txt')
foreach name : run_command(python, files('catalogue.py'), env: python_env, check: true).stdout().strip().split('|')
  if declared.contains('option(\'@0@\''.format(name))
    feature = get_option(name)
    state = feature.disabled() ? 'disabled' : 'auto'
    arguments += '--feature=@0@=@1@'.format(name, feature.enabled() ? 'enabled' : state)
  endif
endforeach
foreach folder : get_option('nvidia_include_dirs')
  arguments += '--include-dir=' + folder
endforeach
arguments += get_option('fetch_headers') ? ['--fetch'] : []
arguments += is_windows ? ['--windows'] : []
configured = run_command(
  python, files('configure.py'), arguments, '--output', meson.current_build_dir(),
  '--version', meson.project_version(), '--cure', 'Name its folder with -Dnvidia_include_dirs=DIR',
  '--system-include=' + system_include, '--preprocessor', cpp.cmd_array(), get_option('cpp_args'), '-E',
  env: python_env, check: false,
)
if configured.returncode() != 0
  error(configured.stderr())
endif

catalogue = {}
foreach line : configured.stdout().strip().split('\n')
  name = line.split('=')[0]
  catalogue += {name: line.strip().replace(name + '=', '')}
endforeach
if catalogue['notice'] != ''
  message(catalogue['notice'])
endif
have = {}
foreach library : catalogue['known'].split('|')
  have += {library: library in catalogue['supported'].split('|')}
endforeach
plan = meson.current_build_dir() / 'plan.json'
generator_files = [scripts, plan]
generated_include = meson.current_build_dir() / 'include'
public_include = include_directories('../include', 'include')

nvidia_include_dirs = catalogue['include_dirs'] == '' ? [] : catalogue['include_dirs'].split('|')
nvidia_include_args = []
# For the tests and benchmarks that use the rest of a toolkit, where there is one.
toolkit_bins = []
toolkit_libs = []
foreach folder : nvidia_include_dirs
  nvidia_include_args += system_include + folder
  home = fs.parent(folder)
  toolkit_bins += home / 'bin'
  toolkit_libs += [home / 'lib64', home / 'lib', home / 'lib64/stubs']
endforeach
nvidia_headers_dep = declare_dependency(compile_args: nvidia_include_args)
