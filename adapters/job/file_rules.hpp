#pragma once

#include <whilst/options.hpp>
#include <whilst/types.hpp>

#include "adapters/formats/records/record_parser.hpp"

// What holds for an input of files, whether they are read or replayed from a recording.

namespace whilst {

struct FileFacts {
  std::size_t count;
  bool are_regular;
  bool are_served;
};

/// Leaves `arrival` to the caller, since that depends on whether the files have times.
void fit_to_files(InputOptions& options, const FileFacts& files);
/// The rows of a reloaded file come as edges, with CTIs that follow the clock.
InputOptions options_when_reloaded(std::string place);

/// Whether the CTI moves only when the records say so.
inline bool is_manual(const InputOptions& options) {
  return !options.delay && !options.arrival && !options.idle &&
         options.advance.value_or(Advance::manual) == Advance::manual;
}

/// For the column "$file".
void add_file_column(Schema& schema);
void name_file(TextRecord& record, FieldMap& fields, std::string_view file);

}  // namespace whilst
