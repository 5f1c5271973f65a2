file(GLOB server_sources CONFIGURE_DEPENDS net/*.cpp live/*.cpp state/*.cpp server/*.cpp
  connectors/alertmanager/*.cpp connectors/gauges/*.cpp connectors/kafka/*.cpp
  connectors/reload/*.cpp connectors/rolling/*.cpp
  connectors/scrape/*.cpp connectors/socket/*.cpp connectors/webhook/*.cpp)
file(GLOB c_sources CONFIGURE_DEPENDS c/*.cpp hosted/*.cpp)
file(GLOB module_sources CONFIGURE_DEPENDS flink/*.cpp parquet/*.cpp)
whilst_add_layer(adapters ${server_sources} ${c_sources} ${module_sources})
whilst_precompile(whilst_adapters adapters/formats/format.hpp)
target_link_libraries(whilst_adapters
  PUBLIC whilst::operators
  PRIVATE simdjson::simdjson ZLIB::ZLIB ${ZSTD_LIBRARY} ${RE2_LIBRARY})
target_include_directories(whilst_adapters SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
whilst_use_headers(whilst_adapters nlohmann_json::nlohmann_json)
target_compile_definitions(whilst_adapters PRIVATE ZLIB_CONST WHILST_PYARROW="${WHILST_PYARROW}")
whilst_embed_page(whilst_adapters timeline dom times lane paint tip timeline)
file(READ sql/library.sql library)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sql/library.sql)
whilst_embed_text(whilst_adapters library.sql "${library}")

# It stands apart, so that a program which embeds Whilst needs no OpenSSL or libcurl.
add_library(whilst_server STATIC EXCLUDE_FROM_ALL ${server_sources})
whilst_set_options(whilst_server)
whilst_use_internals(whilst_server)
whilst_precompile(whilst_server adapters/job/connector.hpp)
whilst_embed_page(whilst_server live dom results live)
target_include_directories(whilst_server SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${RDKAFKA_INCLUDE_DIR})
target_link_libraries(whilst_server
  PUBLIC whilst::adapters
  PRIVATE Boost::url OpenSSL::SSL nlohmann_json::nlohmann_json ${RE2_LIBRARY} ${SNAPPY_LIBRARY}
    ${AVRO_LIBRARY} ${CMAKE_DL_LIBS})
whilst_use_headers(whilst_server CURL::libcurl)

# The C API is a shared library with all of the engine inside, and so is the bridge to Java.
add_library(whilst_c_calls OBJECT EXCLUDE_FROM_ALL ${c_sources})
whilst_set_options(whilst_c_calls)
whilst_use_internals(whilst_c_calls)
target_link_libraries(whilst_c_calls PRIVATE whilst::adapters)

function(whilst_export_c_only target)
  set(exports ${PROJECT_SOURCE_DIR}/adapters/c/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${exports})
endfunction()

add_library(whilst_c SHARED EXCLUDE_FROM_ALL $<TARGET_OBJECTS:whilst_c_calls>)
add_library(whilst::c ALIAS whilst_c)
set_target_properties(whilst_c PROPERTIES OUTPUT_NAME whilst EXPORT_NAME c SOVERSION 1)
whilst_export_c_only(whilst_c)
target_link_libraries(whilst_c PRIVATE whilst::adapters)
target_include_directories(whilst_c INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

if(WHILST_PYARROW_DIR)
  add_subdirectory(parquet)
endif()
if(WHILST_FLINK_HOME)
  add_subdirectory(flink)
endif()
