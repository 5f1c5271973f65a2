file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.cpp)
add_executable(whilst-bench ${bench_sources})
whilst_set_options(whilst-bench)
target_link_libraries(whilst-bench PRIVATE whilst::operators CLI11::CLI11 fmt::fmt Boost::headers)
