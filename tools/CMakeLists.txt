add_library(whilst_ask OBJECT ask/ask.cpp)
whilst_set_options(whilst_ask)
whilst_use_internals(whilst_ask)
target_link_libraries(whilst_ask PRIVATE whilst::whilst)

file(GLOB program_sources CONFIGURE_DEPENDS whilst/*.cpp)
add_executable(whilst ${program_sources})
add_executable(whilst::program ALIAS whilst)
whilst_set_options(whilst)
whilst_use_internals(whilst)
target_link_libraries(whilst PRIVATE whilst::whilst whilst_ask whilst_server CLI11::CLI11)
whilst_allow_plugins(whilst)
# librdkafka allocates each message on one thread, and it is freed on another, which is slow with
# glibc's malloc. The libraries leave that choice to their host.
if(NOT WHILST_SANITIZE)
  target_link_libraries(whilst PRIVATE ${JEMALLOC_LIBRARY})
endif()
if(TARGET whilst-parquet)
  add_dependencies(whilst whilst-parquet)
endif()

if(WHILST_PYTHON)
  add_subdirectory(python)
endif()

# The benchmark sees only the public headers.
file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.cpp)
add_executable(whilst-bench ${bench_sources})
whilst_set_options(whilst-bench)
whilst_join_sources(whilst-bench)
target_link_libraries(whilst-bench PRIVATE whilst::whilst CLI11::CLI11 fmt::fmt Boost::headers
  nlohmann_json::nlohmann_json)
add_dependencies(whilst-bench whilst)

# CLI11 is slow to optimize, and parsing a command line needs no speed. But the whole program uses
# these files' copies of inline functions, so a release cannot have them at -O0.
set_source_files_properties(whilst/command_line.cpp bench/main.cpp PROPERTIES
  COMPILE_OPTIONS $<IF:$<CONFIG:Release>,-O1,-O0>)
