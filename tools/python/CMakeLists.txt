# The Python package. In a build folder it is put together in site/, and pip makes a wheel of it.
set(Python_EXECUTABLE ${WHILST_PYTHON})
find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(WARNING "The Python package needs Python 3.11 or later, with its headers")
  return()
endif()
execute_process(COMMAND ${WHILST_PYTHON} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB core_sources CONFIGURE_DEPENDS core/*.cpp)
nanobind_add_module(whilst_python NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${core_sources})
whilst_set_options(whilst_python)
whilst_use_internals(whilst_python)
target_link_libraries(whilst_python PRIVATE whilst::whilst whilst_ask)
target_link_options(whilst_python PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(whilst_python whilst)

set(package ${PROJECT_BINARY_DIR}/site/whilst)
set_target_properties(whilst_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB package_files CONFIGURE_DEPENDS whilst/*.py whilst/*.pyi whilst/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(file ${package_files} ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  # Unlike a RUNPATH, an RPATH holds for the libraries' own libraries too.
  set_target_properties(whilst_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
  set_target_properties(whilst PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  foreach(target whilst whilst_python)
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  endforeach()
  install(TARGETS whilst_python DESTINATION whilst COMPONENT wheel)
  install(TARGETS whilst DESTINATION whilst/bin COMPONENT wheel)
  install(TARGETS whilst-parquet DESTINATION whilst/lib COMPONENT wheel)
  install(FILES ${PROJECT_BINARY_DIR}/lib/whilst/librdkafka.so.1 DESTINATION whilst/lib COMPONENT wheel)
  # The libraries go under the names that are asked for, since a wheel holds no links.
  install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES $<TARGET_FILE:whilst> RESOLVED_DEPENDENCIES_VAR libraries
      PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|z|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so)")
    foreach(library ${libraries})
      cmake_path(GET library FILENAME name)
      file(COPY_FILE ${library} ${CMAKE_INSTALL_PREFIX}/whilst/lib/${name})
    endforeach()
  ]] COMPONENT wheel)
endif()
