# Files that the tests of several folders load.
# Their names are long, so that a test can write any other over them.
padding = '-'.join(['room', 'for', 'any', 'other', 'name', 'at', 'all', 'even', 'a', 'long', 'one'])
fake = {'name_prefix': is_windows ? '' : 'lib', 'override_options': ['b_sanitize=none']}
fake_library = shared_library('fake-library-' + padding, '../loader/fake_library.cpp', kwargs: fake)
helpers = {
  'FAKE_LIBRARY': fake_library,
  'FAKE_DEPENDANT': shared_library(
    'fake-dependant-' + padding, '../loader/fake_library.cpp',
    cpp_args: '-DFAKE_NEEDS_ANOTHER', link_with: fake_library, kwargs: fake,
  ),
  'PLUGIN': shared_module('plugin', '../loader/plugin.cpp', dependencies: cushim_dep),
}
if not (is_windows or is_macos or is_sanitized) and is_native
  helpers += {'AUDIT_MODULE': shared_module('audit', '../loader/audit_module.cpp')}
endif
if not (is_windows or is_macos or is_sanitized or is_shared)
  if get_option('optimization') in ['2', '3']
    test_env += {'ARCHIVES': cushim_lib.full_path() + ':' + dropin_lib.full_path()}
  endif
  helpers += {
    'STATIC_PROGRAM': executable(
      'static_program', '../loader/static_program.cpp', dependencies: cushim_dep, link_args: ['-static'],
    ),
  }
endif
if nvcc.found()
  foreach name, compress : {'FATBIN': '-compress=false', 'COMPRESSED_FATBIN': '-compress-all'}
    command = [nvcc, '-fatbin', '-arch=sm_75', '-Xfatbin', compress, '@INPUT@', '-o', '@OUTPUT@']
    helpers += {name: custom_target(input: 'triple.cu', output: name.to_lower(), command: command, build_by_default: true)}
  endforeach
endif
foreach name, target : helpers
  test_env += {name: target.full_path()}
  test_needs += target
endforeach
