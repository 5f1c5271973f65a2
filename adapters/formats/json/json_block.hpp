#pragma once

#include <array>
#include <map>

#include "adapters/formats/json/json_scanner.hpp"
#include "adapters/formats/records/field_map.hpp"

namespace whilst {

/// Fills blocks from lines that are one object each. It foresees each key from the one before, and
/// so needs one comparison to get from one value to the next.
class JsonBlockReader {
 public:
  explicit JsonBlockReader(FieldMap& fields) : fields_(fields) {}

  void read(const RecordBlock::Start& start, RecordBlock& block);

 private:
  /// All that stands before a value, such as `, "host": `.
  struct Lead {
    /// `at` is before `end`, which padding follows.
    bool is_at(const char* at, const char* end) const;

    std::string_view text;
    std::size_t slot = FieldMap::kUnwanted;
    /// The first bytes of the text, and which of them there are.
    std::array<std::uint64_t, 2> head{};
    std::array<std::uint64_t, 2> mask{};
    /// The one that followed it last.
    Lead* next = nullptr;
  };

  // These return null for an unusual record.
  const char* read_record(const char* at, const char* end, RecordBlock& block);
  const char* read_value(const char* at, std::size_t slot, RecordBlock& block);
  Lead* find_lead(const char* at, char opening);

  FieldMap& fields_;
  JsonLineScanner scanner_;
  Lead before_first_;
  std::map<std::string, Lead, std::less<>> leads_;
};

}  // namespace whilst
