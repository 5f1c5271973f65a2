file(GLOB server_sources CONFIGURE_DEPENDS net/*.cpp serve/*.cpp)
whilst_add_layer(adapters ${server_sources})
target_link_libraries(whilst_adapters
  PUBLIC whilst::operators
  PRIVATE simdjson::simdjson ZLIB::ZLIB ${ZSTD_LIBRARY} ${RE2_LIBRARY})
whilst_use_headers(whilst_adapters nlohmann_json::nlohmann_json)
target_compile_definitions(whilst_adapters PRIVATE ZLIB_CONST)

# It stands apart, so that a program which embeds Whilst needs no OpenSSL.
add_library(whilst_server STATIC ${server_sources})
whilst_set_options(whilst_server)
whilst_use_internals(whilst_server)
target_include_directories(whilst_server SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(whilst_server
  PUBLIC whilst::adapters
  PRIVATE OpenSSL::SSL nlohmann_json::nlohmann_json ${RE2_LIBRARY})
