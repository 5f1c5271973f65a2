whilst_add_layer(adapters)
target_link_libraries(whilst_adapters
  PUBLIC whilst::operators
  PRIVATE simdjson::simdjson nlohmann_json::nlohmann_json ZLIB::ZLIB ${ZSTD_LIBRARY} ${RE2_LIBRARY})
target_compile_definitions(whilst_adapters PRIVATE ZLIB_CONST)
