// Folders that are named `key=value`, as Hive has them.
#pragma once

#include <filesystem>

#include "adapters/formats/arrow/arrow_type.hpp"

namespace whilst {

struct FolderKey {
  std::string name;
  /// As text, unless it is null.
  std::optional<std::string> value;
  /// If the file says.
  std::optional<Type> type{};
};

/// Of each such folder on the path of a file whose schema is `stored`.
std::vector<FolderKey> keys_in(const std::filesystem::path& file, const ArrowType& stored);

/// The folder's name. What that cannot say goes into the metadata of `stored`: the type, and a
/// value that is too long for it.
std::string folder_for(const std::string& key, const Value& value, ArrowType& stored);

}  // namespace whilst
