# The generators.
scripts += [['scanner', 'host', [files('scanner_test.py'), plan], {'NATIVE': is_native and not is_sanitized ? '1' : ''}]]
scripts += [['package descriptions', 'host', [files('describe_test.py')], {}]]
