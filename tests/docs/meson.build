# The manual's snippets. Building them is the test.
snippets = custom_target(
  output: 'snippets.cpp', depfile: 'snippets.d', command: [python, files('snippets.py'), '@OUTPUT@', '@DEPFILE@'],
)
static_library('snippets', snippets, dependencies: [cushim_testing_dep, doctest_dep], override_options: ['optimization=0'])
