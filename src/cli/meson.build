# A parent project that uses the command gets the stand-ins that `cushim simulate` loads.
needed_stubs = have_simulator and not is_top_level ? [stubs_built] : []
cushim_command = executable(
  'cushim' + postfix, sources['cli'], sources['console'], needed_stubs,
  dependencies: internals_dep,
  cpp_args: cpp.get_supported_arguments('-Wno-deprecated-declarations'),
  build_by_default: is_top_level,
  install: is_top_level,
)
