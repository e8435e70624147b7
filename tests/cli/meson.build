# The cushim command.
sanitized = {'SANITIZED': is_sanitized ? '1' : ''}
test_needs += python_package
scripts += [
  ['command', 'host', files('command_test.py'), sanitized],
  ['simulate', 'host', files('simulate_test.py'), sanitized],
]
