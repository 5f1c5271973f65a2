find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(whilst-tests ${test_sources})
whilst_set_options(whilst-tests)
whilst_use_internals(whilst-tests)
target_link_libraries(whilst-tests PRIVATE
  whilst::whilst nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
add_dependencies(whilst-tests whilst whilst-bench outer_join)

# The tests' own code compiles far sooner this way, and most of their time is spent in the library.
target_compile_options(whilst-tests PRIVATE -Og)
set_source_files_properties(support/text_cases.cpp PROPERTIES COMPILE_DEFINITIONS
  "WHILST_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";WHILST_BIN_DIR=\"${PROJECT_BINARY_DIR}/bin\"")

gtest_discover_tests(whilst-tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
