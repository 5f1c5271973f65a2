add_executable(outer_join outer_join/main.cpp)
whilst_set_options(outer_join)
target_link_libraries(outer_join PRIVATE whilst::whilst Boost::headers)
