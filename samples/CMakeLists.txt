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
