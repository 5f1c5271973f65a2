add_executable(outer_join outer_join/main.cpp)
whilst_set_options(outer_join)
target_link_libraries(outer_join PRIVATE whilst::whilst Boost::headers)

whilst_add_plugin(describe_users describe_users/processor.cpp)
whilst_set_options(describe_users)
whilst_add_plugin(compare_sales compare_sales/combiner.cpp)
whilst_set_options(compare_sales)

add_subdirectory(shop_inventories)

add_subdirectory(embedded_monitor)
whilst_set_options(embedded_monitor)

add_executable(hot_hosts hot_hosts/main.cpp)
whilst_set_options(hot_hosts)
target_link_libraries(hot_hosts PRIVATE whilst::whilst)

add_executable(from_c from_c/main.c)
whilst_set_options(from_c)
target_link_libraries(from_c PRIVATE whilst::c)

add_executable(nexmark_generate nexmark/generate.cpp)
whilst_set_options(nexmark_generate)
target_link_libraries(nexmark_generate PRIVATE fmt::fmt)
