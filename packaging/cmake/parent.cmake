# What cushim does once a parent project has declared all its targets.
if(is_top_level)
  return()
endif()

set(LIBRARIES "${dropin_libraries}")
set(CUDART_MAJOR "${catalogue_cudart_major}")
configure_file(packaging/cushim-targets.cmake.in "${generated}/cushim-targets.cmake" @ONLY)
include("${generated}/cushim-targets.cmake")
_cushim_finish_later("${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")

# add_test() builds nothing, and CMake does not tell which commands the tests have. So the command is built with the
# project if one of the project's own files names it.
function(_cushim_build_command_if_named own_folder)
  _cushim_folders("${CMAKE_SOURCE_DIR}" folders)
  list(REMOVE_ITEM folders "${own_folder}")
  foreach(folder IN LISTS folders)
    file(GLOB scripts "${folder}/CMakeLists.txt" "${folder}/*.cmake" "${folder}/*/*.cmake")
    foreach(script IN LISTS scripts)
      file(STRINGS "${script}" mentions REGEX "^[^#]*(cushim::cli|cushim_STUB_DIR)")
      if(mentions AND NOT script MATCHES "/(cushim-config|cmake_install|CTestTestfile)\\.cmake$")
        set_property(TARGET cushim_cli PROPERTY EXCLUDE_FROM_ALL OFF)
        return()
      endif()
    endforeach()
  endforeach()
endfunction()
cmake_language(EVAL CODE
  "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]] CALL _cushim_build_command_if_named [[${PROJECT_SOURCE_DIR}]])")
