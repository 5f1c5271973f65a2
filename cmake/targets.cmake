# Gives a target the project's warnings and sanitizers.
function(whilst_set_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion)
  if(WHILST_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
  if(WHILST_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${WHILST_SANITIZE} -fno-sanitize-recover=all)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC -fsanitize=${WHILST_SANITIZE})
  endif()
endfunction()

# Lets a target include the project's private headers, by their paths from the top.
function(whilst_use_internals target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE fmt::fmt Boost::headers)
endfunction()

# A library of all the sources below the current folder, but for any further arguments. Its public
# headers are in include/.
function(whilst_add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(REMOVE_ITEM sources "" ${ARGN})
  add_library(whilst_${name} STATIC ${sources})
  add_library(whilst::${name} ALIAS whilst_${name})
  target_include_directories(whilst_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  whilst_set_options(whilst_${name})
  whilst_use_internals(whilst_${name})
endfunction()
