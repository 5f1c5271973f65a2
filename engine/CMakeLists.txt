whilst_add_layer(engine)
whilst_precompile(whilst_engine engine/data/batch.hpp)
target_include_directories(whilst_engine SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${CONCURRENTQUEUE_INCLUDE_DIR})
target_link_libraries(whilst_engine
  PUBLIC Threads::Threads
  PRIVATE hwy::hwy simdjson::simdjson ${CCTZ_LIBRARY} ${RE2_LIBRARY} ${UTF8PROC_LIBRARY})
whilst_use_headers(whilst_engine FastFloat::fast_float nlohmann_json::nlohmann_json)
# Highway includes it once for each instruction set.
set_source_files_properties(vector/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
