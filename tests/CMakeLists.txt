find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX "/(plugins/[a-z_]+|fuzz/main|live/[a-z_]+)\\.cpp$")
add_executable(whilst-tests ${test_sources})
whilst_set_options(whilst-tests)
whilst_use_internals(whilst-tests)
target_link_libraries(whilst-tests PRIVATE
  whilst::whilst hwy::hwy nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
foreach(plugin celsius every_kind other_version)
  whilst_add_plugin(${plugin} plugins/${plugin}.cpp)
  whilst_set_options(${plugin})
  target_compile_options(${plugin} PRIVATE -Og)
endforeach()
foreach(program api_test run_in_groups)
  add_executable(${program} c/${program}.c)
  whilst_set_options(${program})
  set_target_properties(${program} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_link_libraries(${program} PRIVATE whilst::c)
endforeach()
add_test(NAME CApi COMMAND api_test ${CMAKE_CURRENT_SOURCE_DIR}/stored/1)
add_dependencies(whilst-tests whilst whilst-bench outer_join describe_users compare_sales low_stock
  embedded_monitor from_c run_in_groups hot_hosts inventory_sql celsius every_kind other_version)

# The tests with threads or sockets stand apart, so that ThreadSanitizer need not build the rest.
file(GLOB live_test_sources CONFIGURE_DEPENDS live/*.cpp)
add_executable(whilst-live-tests ${live_test_sources})
whilst_set_options(whilst-live-tests)
whilst_use_internals(whilst-live-tests)
target_link_libraries(whilst-live-tests PRIVATE
  whilst::whilst whilst_server nlohmann_json::nlohmann_json ${SNAPPY_LIBRARY} GTest::gmock GTest::gtest_main)

# Only tools/fuzz.sh builds this, since it needs Clang.
add_executable(whilst-fuzz EXCLUDE_FROM_ALL fuzz/main.cpp fuzz/targets.cpp)
whilst_set_options(whilst-fuzz)
whilst_use_internals(whilst-fuzz)
target_link_libraries(whilst-fuzz PRIVATE whilst::whilst nlohmann_json::nlohmann_json)
target_link_options(whilst-fuzz PRIVATE -fsanitize=fuzzer)

# The tests' own code compiles far sooner this way, and most of their time is spent in the library.
set_property(TARGET whilst-tests whilst-live-tests APPEND PROPERTY COMPILE_OPTIONS -Og)
set_property(TARGET whilst-tests whilst-live-tests APPEND PROPERTY COMPILE_DEFINITIONS
  WHILST_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WHILST_BIN_DIR="${PROJECT_BINARY_DIR}/bin"
  WHILST_UNPACKED_DIR="${PROJECT_SOURCE_DIR}/build/unpacked")

gtest_discover_tests(whilst-tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
gtest_discover_tests(whilst-live-tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120 LABELS live)

foreach(page timeline live)
  add_test(NAME Pages.${page} COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/pages/${page}.test.mjs)
  set_tests_properties(Pages.${page} PROPERTIES TIMEOUT 300 LABELS browser
    ENVIRONMENT WHILST=$<TARGET_FILE:whilst>)
endforeach()

# tools/test.sh installs the programs, and the Python that has OpenTelemetry's SDK.
foreach(program Prometheus Alertmanager Senders)
  add_test(NAME Programs.${program} COMMAND ${PROJECT_SOURCE_DIR}/build/senders/bin/python -B
    ${CMAKE_CURRENT_SOURCE_DIR}/programs/programs_test.py ${program})
  set_tests_properties(Programs.${program} PROPERTIES TIMEOUT 300
    ENVIRONMENT WHILST=$<TARGET_FILE:whilst>)
endforeach()

add_dependencies(whilst-tests nexmark_generate)
add_test(NAME Nexmark.events COMMAND nexmark_generate nexmark 60000 2000)
add_test(NAME Nexmark.answers COMMAND ${WHILST_PYTHON} ${PROJECT_SOURCE_DIR}/samples/nexmark/check.py
  $<TARGET_FILE:whilst> nexmark)
set_tests_properties(Nexmark.events PROPERTIES FIXTURES_SETUP nexmark)
set_tests_properties(Nexmark.answers PROPERTIES FIXTURES_REQUIRED nexmark TIMEOUT 300)

# Each file starts a broker of its own.
file(GLOB kafka_tests CONFIGURE_DEPENDS kafka/test_*.py)
foreach(file ${kafka_tests})
  cmake_path(GET file STEM name)
  add_test(NAME Kafka.${name} COMMAND ${WHILST_PYTHON} -B -m pytest -q -p no:cacheprovider ${file})
  set_tests_properties(Kafka.${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "WHILST=$<TARGET_FILE:whilst>;LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/kafka/lsan.supp")
endforeach()

if(TARGET whilst_python)
  set(environment PYTHONPATH=set:${PROJECT_BINARY_DIR}/site PYTHONDONTWRITEBYTECODE=set:1)
  if(WHILST_SANITIZE MATCHES address)
    # Python is not built with it, and frees little at its exit.
    list(APPEND environment ASAN_OPTIONS=string_append::detect_leaks=0)
    foreach(library libasan.so libstdc++.so)
      execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library}
        OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
      list(APPEND environment LD_PRELOAD=path_list_append:${path})
    endforeach()
  endif()
  file(GLOB python_tests CONFIGURE_DEPENDS python/test_*.py)
  foreach(file ${python_tests})
    cmake_path(GET file STEM name)
    add_test(NAME Python.${name} COMMAND ${WHILST_PYTHON} -m pytest -q -p no:cacheprovider ${file})
    set_tests_properties(Python.${name} PROPERTIES TIMEOUT 300 ENVIRONMENT_MODIFICATION "${environment}")
  endforeach()
endif()
