#pragma once

#include <optional>
#include <string>

#include "adapters/formats/records/record_block.hpp"

namespace whilst {

/// What CsvParser makes of the rows after a header.
struct CsvColumns {
  char delimiter;
  /// For each field of a row. FieldMap::kUnwanted if it has none.
  std::vector<std::size_t> slots;
  /// The fields after so many must be empty.
  std::size_t named;
  bool is_padded;
  std::optional<std::string> null;
};

/// Fills the block with rows that have just those fields, and are not blank.
void read_csv_block(const CsvColumns& columns, const RecordBlock::Start& start, RecordBlock& block);

}  // namespace whilst
