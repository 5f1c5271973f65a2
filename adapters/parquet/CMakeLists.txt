# The module that reads and writes Parquet and Arrow files, with the libraries of a pyarrow wheel.
set(suffix .so.${WHILST_PYARROW}00)
if(NOT EXISTS ${WHILST_PYARROW_DIR}/libparquet${suffix})
  message(FATAL_ERROR "${WHILST_PYARROW_DIR} is not pyarrow ${WHILST_PYARROW}")
endif()
set(libraries ${WHILST_PYARROW_DIR}/libparquet${suffix} ${WHILST_PYARROW_DIR}/libarrow${suffix})

add_library(whilst-parquet MODULE module.cpp parquet_file.cpp ipc_file.cpp)
whilst_set_options(whilst-parquet)
whilst_join_sources(whilst-parquet)
set_target_properties(whilst-parquet PROPERTIES CXX_VISIBILITY_PRESET hidden
  INSTALL_RPATH "$ORIGIN/whilst;$ORIGIN/../../pyarrow")
target_include_directories(whilst-parquet PRIVATE ${PROJECT_SOURCE_DIR}
  $<TARGET_PROPERTY:whilst_adapters,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(whilst-parquet SYSTEM PRIVATE ${WHILST_PYARROW_DIR}/include)
target_link_libraries(whilst-parquet PRIVATE ${libraries})

if(WHILST_INSTALL)
  install(TARGETS whilst-parquet DESTINATION lib COMPONENT parquet EXCLUDE_FROM_ALL)
  install(FILES ${libraries} DESTINATION lib/whilst COMPONENT parquet EXCLUDE_FROM_ALL)
endif()
