# The loader, on broken hosts that are made from copies of fake_library.cpp.
if is_macos
  subdir_done()
endif
loader_test = executable(
  'loader_test',
  'bad_files_test.cpp', 'driver_test.cpp', 'dropin_test.cpp', 'further_sets_test.cpp', 'hints_test.cpp', 'peek_test.cpp',
  'places_test.cpp', 'process_test.cpp', 'readers_test.cpp', 'sets_test.cpp', 'settings_test.cpp',
  dependencies: test_deps, kwargs: test_program,
)
runs += [['loader', 'host', loader_test, {}]]
