# Generates the catalogue's C++, and each supported library's table and drop-in.
outputs = ['records.cpp', 'function_names.cpp']
install_dirs = [false, false]
foreach library, supported : have
  if supported
    outputs += ['cushim_@0@_table.h'.format(library), library + '_table.cpp']
    outputs += [library + '_dropin.cpp', library + '_older_dropin.cpp']
    install_dirs += [get_option('includedir') / 'cushim/api', false, false, false]
  endif
endforeach
generated = custom_target(
  output: outputs, depfile: 'records.d', depend_files: generator_files, env: python_env,
  command: [python, files('../../codegen/generate.py'), plan, '@OUTDIR@'],
  install: is_top_level, install_dir: install_dirs,
)

record_sources = [generated[0], generated[1]]
table_headers = []
table_sources = []
dropin_sources = []
dropin_cudart_sources = []
foreach index : range(record_sources.length(), outputs.length())
  if outputs[index].endswith('.h')
    table_headers += generated[index]
  elif outputs[index].startswith('cudart') and outputs[index].endswith('_dropin.cpp')
    dropin_cudart_sources += generated[index]
  elif outputs[index].endswith('_dropin.cpp')
    dropin_sources += generated[index]
  else
    table_sources += generated[index]
  endif
endforeach
table_include = include_directories('.')
