#pragma once

#include "adapters/formats/records/record_parser.hpp"

namespace whilst {

/// False unless it is a number, `true`, `false` or `null`.
bool read_json_scalar(std::string_view token, Cell& cell);

/// Finds the cell for each member of a JSON object. Most objects have the keys of the one before,
/// in the same order, so it remembers those.
class JsonMembers {
 public:
  explicit JsonMembers(FieldMap& fields) : fields_(fields) {}

  /// Before each object.
  void begin(std::vector<Cell>& cells);
  /// Null if the member is not wanted.
  Cell* cell_of(std::string_view name, std::size_t position, std::vector<Cell>& cells);

  /// Reads an object in one pass, if it has the remembered keys, and its values are numbers, words
  /// or ASCII strings without escapes. False says nothing of whether it is valid: the real parser
  /// must then begin again. TextBuffer::kPadding bytes must follow the text.
  bool read_if_usual(std::string_view object, std::vector<Cell>& cells);

 private:
  struct Key {
    std::string name;
    /// In quotes, with its colon.
    std::string spelling;
    FieldMap::Match match;
  };

  Key key_of(std::string_view name);
  Cell* cell_of(FieldMap::Match match, std::vector<Cell>& cells);

  FieldMap& fields_;
  std::vector<Key> keys_;
  std::vector<std::uint8_t> set_exactly_;
};

}  // namespace whilst
