# Gives a target the project's warnings and sanitizers.
function(whilst_set_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
    $<$<COMPILE_LANGUAGE:CXX>:-Wsuggest-override>)
  # GCC otherwise notes that it has passed aligned structs in another way since version 4.6.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
  # GCC otherwise spends a tenth of its time on collecting its garbage. This is in KiB.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1000000>)
  if(WHILST_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
  # At -Og, GCC 12 cannot inline what xxHash says that it must.
  target_compile_definitions(${target} PRIVATE $<$<NOT:$<CONFIG:Release>>:XXH_NO_INLINE_HINTS=1>)
  if(WHILST_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${WHILST_SANITIZE} -fno-sanitize-recover=all)
    # Asio and ConcurrentQueue have fences, of which GCC warns that ThreadSanitizer cannot follow them.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC -fsanitize=${WHILST_SANITIZE})
  endif()
endfunction()

# Gives a target header-only libraries, which a project that uses Whilst then need not find.
function(whilst_use_headers target)
  foreach(library ${ARGN})
    foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS)
      set_property(TARGET ${target} APPEND PROPERTY ${property} $<TARGET_PROPERTY:${library},INTERFACE_${property}>)
    endforeach()
  endforeach()
endfunction()

# Compiles the sources of each folder as one, or all of them, since most of a compiler's time goes on
# the headers that they share. So no two of them may define one private name.
function(whilst_join_sources target)
  if(NOT WHILST_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(WHILST_UNITY STREQUAL TARGET)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Parses the given headers once for all of a target's folders. Paths are from the top.
function(whilst_precompile target)
  if(NOT WHILST_UNITY STREQUAL TARGET)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
    target_precompile_headers(${target} PRIVATE <algorithm> <map> <set> <fmt/format.h> ${ARGN})
  endif()
endfunction()

# Lets a target include the project's private headers, by their paths from the top.
function(whilst_use_internals target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE fmt::fmt)
  whilst_use_headers(${target} Boost::headers)
  whilst_join_sources(${target})
endfunction()

# A library of all the sources below the current folder, but for any further arguments. Its public
# headers are in include/.
function(whilst_add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(REMOVE_ITEM sources "" ${ARGN})
  add_library(whilst_${name} STATIC ${sources})
  add_library(whilst::${name} ALIAS whilst_${name})
  set_target_properties(whilst_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(whilst_${name} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  whilst_set_options(whilst_${name})
  whilst_use_internals(whilst_${name})
endfunction()
