# Fatbins, cubins, linking, and which PTX loads.
libraries_test = executable('libraries_test', 'libraries_test.cpp', dependencies: test_deps, kwargs: test_program)
images_test = executable(
  'images_test', 'images_test.cpp', simulator_sources['images'], dependencies: test_deps + ptx_dep, kwargs: test_program,
)
runs += [
  ['images', 'host', images_test, {}],
  ['libraries and linking, simulated', 'simulated', libraries_test, simulated],
  ['libraries and linking', 'gpu', libraries_test, {}],
]

if 'PTXAS' in test_env and nvcc.found()
  load_ptx = executable('load_ptx', 'load_ptx.cpp', dependencies: ptx_dep)
  scripts += [['PTX corpus', 'host', [files('corpus_test.py'), load_ptx], {}]]
  if not is_sanitized # Python cannot load a sanitized library
    wrappings = files('wrappings_test.py')
    scripts += [['wrappings, simulated', 'simulated', wrappings, simulated], ['wrappings', 'gpu', wrappings, {}]]
  endif
else
  scripts += [['PTX corpus and wrappings', 'host', [skip_because, 'it needs nvcc'], {}]]
endif
