ptx_sources = files(
  'addressing.cpp', 'bind_operands.cpp', 'block.cpp', 'forms.cpp', 'lexer.cpp', 'module.cpp', 'parse_body.cpp',
  'parse_module.cpp', 'parse_operands.cpp', 'parse_variables.cpp', 'warp.cpp',
  'instructions/atomic.cpp', 'instructions/bits.cpp', 'instructions/builtins.cpp', 'instructions/collective.cpp',
  'instructions/comparison.cpp', 'instructions/control.cpp', 'instructions/conversion.cpp', 'instructions/floating.cpp',
  'instructions/integer.cpp', 'instructions/memory.cpp',
)
ptx_dep = declare_dependency(
  link_with: static_library(
    'ptx', ptx_sources,
    include_directories: stubs_include,
    # Each operation must round as it is written.
    cpp_args: cpp.get_supported_arguments('-ffp-contract=off', '-frounding-math', '-fno-math-errno'),
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
  ),
  include_directories: stubs_include,
)
