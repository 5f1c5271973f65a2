whilst_add_layer(operators)
whilst_precompile(whilst_operators engine/exec/stepped_operator.hpp engine/plan/plan_node.hpp)
target_link_libraries(whilst_operators PUBLIC whilst::engine PRIVATE hwy::hwy ${CMAKE_DL_LIBS})

# These loops write small structs a member at a time. Packing the members into vectors slows them.
set_source_files_properties(common/parts.cpp join/key_anti_join.cpp join/pair_anti_join.cpp
  PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
# Highway includes it once for each instruction set.
set_source_files_properties(join/slots.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
