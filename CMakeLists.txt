cmake_minimum_required(VERSION 3.25)
file(STRINGS engine/include/whilst/version.hpp version_line REGEX "define WHILST_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(whilst VERSION ${version} DESCRIPTION "A temporal stream engine" LANGUAGES CXX)

option(WHILST_BUILD_TESTS "Build the tests and samples" ${PROJECT_IS_TOP_LEVEL})
option(WHILST_WERROR "Treat compiler warnings as errors" OFF)
set(WHILST_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/whilst-functions.cmake)

add_subdirectory(engine)
add_subdirectory(operators)
add_subdirectory(adapters)

add_library(whilst_all INTERFACE)
add_library(whilst::whilst ALIAS whilst_all)
target_link_libraries(whilst_all INTERFACE whilst::adapters)

add_subdirectory(tools)

if(WHILST_BUILD_TESTS)
  enable_testing()
  add_subdirectory(samples)
  add_subdirectory(tests)
endif()
