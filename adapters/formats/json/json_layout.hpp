#pragma once

#include <map>
#include <optional>
#include <span>

#include "adapters/formats/json/json_path.hpp"

namespace whilst {

/// The columns whose paths begin at one value.
struct PathTree {
  /// Those that are this value itself, by their positions in JsonLayout::columns.
  std::vector<std::size_t> columns;
  /// By a key in quotes, or an index in digits.
  std::map<std::string, PathTree, std::less<>> children;

  bool empty() const { return columns.empty() && children.empty(); }
};

/// Where a JSON document has its rows, and where they have the columns that state a PATH.
class JsonLayout {
 public:
  struct Column {
    std::string name;
    /// How many steps of the rows' path lead to the value that it is read from.
    std::size_t depth;
  };

  /// The rows are what the path matches. An array that it ends on, or that stands where it begins
  /// with a key, stands for its elements.
  explicit JsonLayout(const JsonPath& rows);
  JsonLayout() : JsonLayout(JsonPath()) {}

  /// Throws QueryError unless the path leads to one value for each row.
  void add_column(std::string name, const JsonPath& path);

  const JsonPath& steps() const { return steps_; }
  const std::vector<Column>& columns() const { return columns_; }
  const PathTree& tree_at(std::size_t depth) const { return trees_[depth]; }

 private:
  JsonPath steps_;
  std::vector<Column> columns_;
  std::vector<PathTree> trees_;
};

/// The latest value of each column of a layout, which must outlive this.
class PathValues {
 public:
  explicit PathValues(const JsonLayout& layout)
      : layout_(&layout), values_(layout.columns().size()) {}

  /// Forgets those that are read at this depth.
  void clear(std::size_t depth);
  /// Takes those of `tree` from canonical JSON.
  void read(const PathTree& tree, std::string_view json);
  /// Canonical JSON, or empty if there was none.
  const std::string& operator[](std::size_t column) const { return values_[column]; }

 private:
  const JsonLayout* layout_;
  std::vector<std::string> values_;
};

}  // namespace whilst
