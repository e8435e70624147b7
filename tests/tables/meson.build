# The function tables and the drop-in.
tables_test = executable(
  'tables_test', 'bindings_test.cpp', 'tables_test.cpp',
  dependencies: dropin_deps + testing_alone_dep, kwargs: test_program,
)
per_thread_test = executable(
  'per_thread_test', 'per_thread_test.cpp',
  dependencies: dropin_deps, kwargs: test_program,
)
runs += [['tables', 'host', tables_test, {}], ['per-thread streams', 'host', per_thread_test, {}]]
