cmake_minimum_required(VERSION 3.25)
project(whilst VERSION 0.1.0 DESCRIPTION "A temporal stream engine" LANGUAGES CXX)

option(WHILST_BUILD_TESTS "Build the tests and samples" ${PROJECT_IS_TOP_LEVEL})
option(WHILST_WERROR "Treat compiler warnings as errors" OFF)
set(WHILST_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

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
