whilst_codegen(inventory_sql OUTPUT inventory.sql SAMPLES inventory.json)
configure_file(query.sql query.sql COPYONLY)

whilst_codegen(inventory_header OUTPUT generated/inventory.hpp SAMPLES inventory.json)
add_executable(low_stock main.cpp)
add_dependencies(low_stock inventory_header)
target_include_directories(low_stock SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(low_stock PRIVATE whilst::whilst)
whilst_set_options(low_stock)
