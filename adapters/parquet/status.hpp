#pragma once

#include <arrow/result.h>

#include <whilst/error.hpp>

#include "adapters/formats/arrow/library.hpp"

namespace whilst::module {

inline void check(const arrow::Status& status) {
  if (status.ok()) return;
  throw RunError(status.detail() ? status.message() + ": " + status.detail()->ToString()
                                 : status.message());
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

std::unique_ptr<ColumnFile> open_parquet(const std::string& path);
std::unique_ptr<ColumnFile> open_ipc(const std::string& path);

}  // namespace whilst::module
