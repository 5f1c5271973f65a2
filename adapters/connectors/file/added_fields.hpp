#pragma once

#include "adapters/formats/computed_time.hpp"

namespace whilst {

/// Gives the records of a file the fields that are not in it: "$file", and the computed times.
struct AddedFields {
  void add_to(TextRecord& record, FieldMap& fields, std::string_view file);
  /// `shown_file` is the records' own `file`.
  void add_to(RecordBlock& block, FieldMap& fields, std::string_view file,
              std::string_view shown_file);
  /// A copy, which has read nothing yet.
  AddedFields following(const std::shared_ptr<Conventions>& conventions) const;
  /// For a scan of the conventions: the last of `fields`, if that is computed. It adds those which
  /// that needs. No other is computed, since it may itself ask about others.
  std::optional<ComputedTime> asked_for(FieldMap& fields,
                                        const std::shared_ptr<Conventions>& conventions) const;
  bool depends_on_order() const {
    return std::ranges::any_of(times, &ComputedTime::depends_on_order);
  }

  std::vector<ComputedTime> times;
  bool names_files = false;
  /// How much of a file's name is no part of "$file".
  std::size_t folder_bytes = 0;
  /// If not, the times are null.
  bool computes = true;
};

}  // namespace whilst
