# Generates each supported library's table and drop-in entry points.
table_headers = []
table_sources = []
dropin_sources = []
foreach library, supported : have
  if not supported
    continue
  endif
  generated = custom_target(
    output: ['cushim_@0@_table.h'.format(library), library + '_table.cpp', library + '_dropin.cpp'],
    depfile: library + '_table.d',
    depend_files: scanner,
    env: {'PYTHONDONTWRITEBYTECODE': '1'},
    command: [
      python, files('generator/tables.py'), library,
      '--outputs', '@OUTPUT@', '--depfile', '@DEPFILE@', '--preprocessor', nvidia_preprocessor,
    ],
    install: true,
    install_dir: [get_option('includedir') / 'cushim/api', false, false],
  )
  table_headers += generated[0]
  table_sources += generated[1]
  dropin_sources += generated[2]
  install_headers(meson.project_source_root() / 'include/cushim/api' / library + '.hpp', subdir: 'cushim/api')
endforeach
table_include = include_directories('.')
