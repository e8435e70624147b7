# `cushim simulate` looks for the Python package beside the stand-ins, in a build tree as in an installed one.
file(GLOB_RECURSE python_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/python/*.py")
foreach(source IN LISTS python_sources)
  file(GENERATE OUTPUT "${stubs_dir}/${source}" INPUT "${PROJECT_SOURCE_DIR}/${source}")
endforeach()
