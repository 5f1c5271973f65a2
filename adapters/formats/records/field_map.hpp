#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace whilst {

/// Gives a slot to each field of a record that is wanted, by name.
class FieldMap {
 public:
  static constexpr std::size_t kUnwanted = SIZE_MAX;
  static constexpr std::size_t kMaxFields = 10'000;

  struct Match {
    std::size_t slot = kUnwanted;
    /// False where the name differs in letter case. Such a field yields to an exact one.
    bool exact = false;
  };

  /// A map that learns wants every field, and adds a slot for each new spelling.
  explicit FieldMap(bool learns) : learns_(learns) {}

  /// From now on a field that has no slot in any letter case gets one.
  void want_all() { wants_all_ = true; }

  /// Throws RunError past kMaxFields.
  std::size_t add(std::string_view name);
  Match find(std::string_view name);
  /// For a column with a path: from now on `find` gives its slot to no field of the same name.
  void reserve(std::string_view name);
  /// As `find`, for such a column.
  Match find_reserved(std::string_view name);
  /// As `find`, but it learns and remembers nothing.
  Match look_up(std::string_view name) const;
  /// The slot that has this name in any letter case, or else a new one.
  std::size_t share(std::string_view name);

  const std::vector<std::string>& names() const { return names_; }
  /// Every name that `find` has been asked for, wanted or not, up to kMaxFields of them.
  const std::vector<std::string>& met() const { return met_; }

 private:
  bool learns_;
  bool wants_all_ = false;
  std::vector<std::string> names_;
  std::vector<std::string> met_;
  std::unordered_set<std::string> is_met_;
  std::unordered_set<std::string> reserved_;
  std::unordered_map<std::string, std::size_t> exact_;
  std::unordered_map<std::string, std::size_t> any_case_;
};

}  // namespace whilst
