# `cushim simulate` looks for this folder beside the stand-ins, in a build tree as in an installed one.
python_package = custom_target(
  output: 'copied.stamp',
  depfile: 'copied.d',
  command: [
    python, files('../packaging/copy_tree.py'), meson.current_source_dir(), stubs_dir / 'python', '@OUTPUT@', '@DEPFILE@',
  ],
  build_by_default: is_top_level,
)
if is_top_level
  install_subdir(
    '.',
    install_dir: stubs_install_dir / 'python',
    install_tag: 'runtime',
    exclude_files: 'meson.build',
    exclude_directories: [
      '__pycache__', 'cushim/__pycache__', 'cushim/pytorch/__pycache__', 'cushim/pytorch/substitutes/__pycache__',
    ],
  )
endif
