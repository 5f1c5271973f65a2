# The functions that projects which use Whilst may call.

# whilst_add_plugin(NAME SOURCE...) builds NAME.so, for `whilst --plugin`. It links to nothing: the
# program that loads it has the code.
function(whilst_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "")
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:whilst::whilst,INTERFACE_INCLUDE_DIRECTORIES>)
endfunction()

# whilst_allow_plugins(TARGET) lets a program call Extensions::load_plugin, by linking all of Whilst
# into it and showing that to the plugins.
function(whilst_allow_plugins target)
  set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON
    LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,whilst_engine,whilst_operators,whilst::engine,whilst::operators")
endfunction()

# whilst_codegen(TARGET OUTPUT file SAMPLES sample...) makes a target that writes the file from JSON
# samples whenever one of them changes: SQL if it ends in .sql, and otherwise a C++ header.
function(whilst_codegen target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" OUTPUT SAMPLES)
  cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  cmake_path(GET arg_OUTPUT PARENT_PATH folder)
  set(language --cpp)
  if(arg_OUTPUT MATCHES "\\.sql$")
    set(language --sql)
  endif()
  add_custom_command(OUTPUT ${arg_OUTPUT}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND whilst::program codegen ${arg_SAMPLES} ${language} -o ${arg_OUTPUT}
    DEPENDS whilst::program ${arg_SAMPLES}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  add_custom_target(${target} ALL DEPENDS ${arg_OUTPUT})
endfunction()
