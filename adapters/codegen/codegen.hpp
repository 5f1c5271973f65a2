#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>
#include <whilst/types.hpp>

#include "adapters/formats/values/type_guess.hpp"

namespace whilst::codegen {

/// All that the samples have at one path.
struct Outline {
  TypeGuess scalars;
  bool has_scalars = false;
  bool has_objects = false;
  /// In order of first appearance.
  std::vector<std::string> keys;
  std::map<std::string, Outline> members;
  /// Null unless there was an array.
  std::unique_ptr<Outline> elements;
  /// The first that had an object here.
  std::string sample;
};

/// The outline of the samples' documents, which for an array at the top are its elements. Throws
/// RunError if a sample is not JSON.
Outline read_samples(std::span<const std::string> files);

/// The keys that lead down from a value. An array's elements are an absent key.
using Route = std::vector<std::optional<std::string>>;

/// The rows of one array of objects, or the documents themselves.
struct Table {
  struct Column {
    std::string name;
    Type type;
    /// From the document.
    Route route;
    /// Whether the row's member of that name is surely this, so that it needs no path.
    bool is_plain = false;
  };

  std::string name;
  std::string sample;
  Route route;
  /// The parents' and then the row's own, with nested objects flattened. The documents' are their
  /// members as they stand. No two names differ in letter case alone.
  std::vector<Column> columns{};
};

/// The documents come first. Throws RunError if they hold no object.
std::vector<Table> tables_in(const Outline& documents);

/// `place` is where the script will be, which its paths are relative to.
std::string write_sql(std::span<const Table> tables, const std::string& place);
std::string write_cpp(std::span<const Table> tables);

/// Hands out names that differ in more than letter case, by numbering those that do not.
class UniqueNames {
 public:
  std::string take(const std::string& wanted);

 private:
  std::map<std::string, int> last_numbers_;
};

}  // namespace whilst::codegen
