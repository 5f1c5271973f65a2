# The program, and the package that find_package(whilst) finds: after `cmake --install`, or with
# the build folder on CMAKE_PREFIX_PATH.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/whilst)
set_target_properties(whilst_all PROPERTIES EXPORT_NAME whilst)
set_target_properties(whilst PROPERTIES EXPORT_NAME program)
install(TARGETS whilst whilst_all whilst_engine whilst_operators whilst_adapters EXPORT whilst)
install(DIRECTORY engine/include/ operators/include/ adapters/include/ TYPE INCLUDE)
install(EXPORT whilst NAMESPACE whilst:: FILE whilst-targets.cmake DESTINATION ${package_folder})
export(EXPORT whilst NAMESPACE whilst:: FILE whilst-targets.cmake)

write_basic_package_version_file(whilst-config-version.cmake COMPATIBILITY AnyNewerVersion)
foreach(file whilst-config.cmake whilst-functions.cmake)
  configure_file(cmake/${file} ${file} COPYONLY)
  install(FILES cmake/${file} DESTINATION ${package_folder})
endforeach()
install(FILES ${PROJECT_BINARY_DIR}/whilst-config-version.cmake DESTINATION ${package_folder})

# Within this build the targets exist already, so find_package(whilst) has nothing to load.
file(WRITE ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/whilst-config.cmake "")
file(COPY ${PROJECT_BINARY_DIR}/whilst-config-version.cmake DESTINATION ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR})
