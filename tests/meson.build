test_include = include_directories('.')
test_support_dep = declare_dependency(
  link_with: static_library('test-support', 'support/main.cpp', dependencies: doctest_dep),
  include_directories: test_include,
  dependencies: [doctest_dep, threads_dep],
)
