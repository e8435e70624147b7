# Installs the same files as Meson does.
set(arguments "--cudart=${catalogue_cudart_major}" "--generated-include=${generated}/include")
install(TARGETS cushim_library cushim_cli)
if(library_type STREQUAL "SHARED")
  list(APPEND arguments --shared)
endif()
if(catalogue_supported)
  install(TARGETS cushim_dropin_library)
  install(FILES ${table_headers} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/cushim/api")
endif()
if(dropin_cudart_sources)
  install(TARGETS cushim_dropin_cudart_library)
endif()
foreach(library IN LISTS dropin_libraries)
  list(APPEND arguments "--dropin=${library}")
endforeach()
if(have_simulator)
  install(TARGETS cushim_testing)
  install(TARGETS ${stub_targets} LIBRARY DESTINATION "${stubs_install_dir}" RUNTIME DESTINATION "${stubs_install_dir}"
    ARCHIVE DESTINATION "${stubs_install_dir}")
  install(FILES simulator/detect/cccl.supp DESTINATION "${stubs_install_dir}")
  install(DIRECTORY python/ DESTINATION "${stubs_install_dir}/python" FILES_MATCHING PATTERN "*.py"
    PATTERN __pycache__ EXCLUDE)
  list(APPEND arguments --simulator)
endif()
install(DIRECTORY include/cushim "${generated}/include/cushim" TYPE INCLUDE)

foreach(folder IN LISTS nvidia_include_dirs)
  list(APPEND arguments "--nvidia-include-dir=${folder}")
endforeach()
foreach(ending "" ${debug_postfix})
  execute_process(
    COMMAND ${python} "${PROJECT_SOURCE_DIR}/packaging/describe.py" ${arguments} --version ${PROJECT_VERSION}
      --system ${CMAKE_SYSTEM_NAME} --cxx-runtime ${cxx_runtime} --prefix "${CMAKE_INSTALL_PREFIX}"
      --bindir "${CMAKE_INSTALL_BINDIR}" --includedir "${CMAKE_INSTALL_INCLUDEDIR}" --libdir "${CMAKE_INSTALL_LIBDIR}"
      "--postfix=${ending}" --output "${generated}/described${ending}"
    COMMAND_ERROR_IS_FATAL ANY)
endforeach()
install(DIRECTORY "${generated}/described${postfix}/" TYPE LIB)
