# whilst-flink.jar, with the engine inside. tools/flink.sh builds it.
find_package(Java 17 REQUIRED COMPONENTS Development)
find_package(JNI REQUIRED COMPONENTS JVM)

add_library(whilst_flink_bridge MODULE bridge.cpp topics.cpp $<TARGET_OBJECTS:whilst_c_calls>)
set_target_properties(whilst_flink_bridge PROPERTIES OUTPUT_NAME whilst_flink)
whilst_set_options(whilst_flink_bridge)
whilst_use_internals(whilst_flink_bridge)
target_include_directories(whilst_flink_bridge SYSTEM PRIVATE ${RDKAFKA_INCLUDE_DIR})
whilst_export_c_only(whilst_flink_bridge)
target_link_libraries(whilst_flink_bridge PRIVATE whilst_server JNI::JNI)
# A thread of the JVM may outlive the job that loaded it, and still have its destructors to run.
target_link_options(whilst_flink_bridge PRIVATE LINKER:-z,nodelete LINKER:--as-needed -s)

set(classes ${CMAKE_CURRENT_BINARY_DIR}/classes)
set(jar ${PROJECT_BINARY_DIR}/lib/whilst-flink.jar)
file(GLOB java_sources CONFIGURE_DEPENDS whilst/flink/*.java)
# Flink puts the jars in a job's lib/ on its class path, and has its own SLF4J.
file(GLOB connector CONFIGURE_DEPENDS ${PROJECT_BINARY_DIR}/flink-kafka/*.jar)
list(FILTER connector EXCLUDE REGEX /slf4j-)
add_custom_command(OUTPUT ${jar}
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${classes}
  COMMAND ${Java_JAVAC_EXECUTABLE} --release 17 -Xlint:all,-path,-processing $<$<BOOL:${WHILST_WERROR}>:-Werror>
    -cp "${WHILST_FLINK_HOME}/lib/*:${PROJECT_BINARY_DIR}/flink-kafka/*" -d ${classes} ${java_sources}
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:whilst_flink_bridge> ${classes}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${classes}/lib
  COMMAND ${CMAKE_COMMAND} -E copy ${connector} ${classes}/lib
  COMMAND ${Java_JAR_EXECUTABLE} --create --file ${jar} --main-class whilst.flink.Job -C ${classes} .
  DEPENDS whilst_flink_bridge ${java_sources}
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(whilst_flink ALL DEPENDS ${jar})
if(WHILST_INSTALL)
  install(FILES ${jar} DESTINATION ${CMAKE_INSTALL_DATADIR}/whilst OPTIONAL)
endif()
