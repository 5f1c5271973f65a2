whilst_add_layer(operators)
target_link_libraries(whilst_operators PUBLIC whilst::engine PRIVATE hwy::hwy ${CMAKE_DL_LIBS})
