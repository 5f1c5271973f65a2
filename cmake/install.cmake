# The program with its manual, and the package that find_package(whilst) finds: after
# `cmake --install`, or with the build folder on CMAKE_PREFIX_PATH.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/whilst)
set_target_properties(whilst_all PROPERTIES EXPORT_NAME whilst)
set_target_properties(whilst PROPERTIES EXPORT_NAME program)
# So that building the program is enough to install.
add_dependencies(whilst whilst_c)
install(TARGETS whilst whilst_all whilst_c whilst_engine whilst_operators whilst_adapters EXPORT whilst)
if(WHILST_RDKAFKA)
  install(FILES ${PROJECT_BINARY_DIR}/lib/whilst/librdkafka.so.1 DESTINATION lib/whilst)
endif()
install(DIRECTORY engine/include/ operators/include/ adapters/include/ TYPE INCLUDE)
install(EXPORT whilst NAMESPACE whilst:: FILE whilst-targets.cmake DESTINATION ${package_folder})
export(EXPORT whilst NAMESPACE whilst:: FILE whilst-targets.cmake)

foreach(file whilst-config.cmake whilst-functions.cmake)
  configure_file(cmake/${file} ${file} COPYONLY)
  install(FILES cmake/${file} DESTINATION ${package_folder})
endforeach()
install(FILES ${PROJECT_BINARY_DIR}/whilst-config-version.cmake DESTINATION ${package_folder})

configure_file(tools/whilst/whilst.1.in whilst.1 @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/whilst.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES tools/whilst/completion.sh RENAME whilst
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES adapters/sql/library.sql DESTINATION ${CMAKE_INSTALL_DOCDIR}/adapters/sql)
install(DIRECTORY docs samples TYPE DOC USE_SOURCE_PERMISSIONS)
