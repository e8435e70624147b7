# The cushim command.
scripts += [['command', 'host', files('command_test.py'), {'SANITIZED': is_sanitized ? '1' : ''}]]
