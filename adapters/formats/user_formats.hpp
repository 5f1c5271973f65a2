#pragma once

#include <whilst/user_formats.hpp>

#include "adapters/formats/encoder.hpp"
#include "adapters/formats/record_parser.hpp"
#include "adapters/options/settings.hpp"

namespace whilst {

// These ask `settings` for the options that the user's code does, and throw QueryError if it
// refuses them.

/// Its lines are the records' numbers.
std::unique_ptr<RecordParser> make_user_parser(TextBuffer& buffer, FieldMap& fields,
                                               const FileReader& reader, Settings& settings);
std::unique_ptr<Encoder> make_user_encoder(RecordLayout layout, const FileWriter& writer,
                                           Settings& settings);

}  // namespace whilst
