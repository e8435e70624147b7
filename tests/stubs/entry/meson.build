# What every stand-in exports, links and allocates with.
allocation_test = executable(
  'allocation_test', 'allocation_test.cpp', dependencies: dropin_deps + testing_alone_dep, kwargs: test_program,
)
# A sanitizer has its own operator new, and a DLL does not see a program's.
if not is_sanitized and host_machine.system() == 'linux'
  runs += [['stand-ins and a program\'s operator new', 'host', allocation_test, {}]]
  if is_native
    runtime = {'HAS_PRIVATE_RUNTIME': private_runtime == {} ? '' : '1'}
    scripts += [['stand-ins\' exports', 'host', [files('exports_test.py'), plan], runtime]]
  endif
endif
