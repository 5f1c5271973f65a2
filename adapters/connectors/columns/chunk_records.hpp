#pragma once

#include "adapters/connectors/columns/dataset.hpp"
#include "adapters/formats/records/record_parser.hpp"

namespace whilst {

/// Shows a chunk's rows as the records that JSON would give, so that all the rules for those apply.
class ChunkRecords {
 public:
  /// It fills the fields that the map wants, and that the chunk has. Both must outlive it.
  ChunkRecords(const Schema& fields, const Chunk& chunk, FieldMap& map);

  /// It is valid until the next call.
  TextRecord& at(std::size_t row);
  /// Many at once. False if one has a value that needs a closer look.
  bool fill(RecordBlock& block, std::size_t first, std::size_t count) const;
  /// The row as a JSON object, of the fields that the chunk has.
  std::string text_of(std::size_t row) const;

 private:
  const Schema& fields_;
  const Chunk& chunk_;
  FieldMap& map_;
  /// Each field, and its slot.
  std::vector<std::pair<std::size_t, std::size_t>> slots_;
  std::vector<std::string> texts_;  // By field.
  TextRecord record_;
};

}  // namespace whilst
