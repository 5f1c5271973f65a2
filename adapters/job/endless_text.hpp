#pragma once

#include "adapters/formats/computed_time.hpp"
#include "adapters/formats/decoder.hpp"
#include "adapters/formats/input_format.hpp"
#include "adapters/job/connector.hpp"

namespace whilst {

/// How an input is read whose records have yet to be written, so that its options alone must say.
struct EndlessText {
  /// Reads and checks all the options, so a connector reads its own first.
  EndlessText(sql::Declaration& declared, const Extensions& extensions);

  /// Throws QueryError if the input has no columns.
  sql::BoundInput add_to(Query& query, const sql::Declaration& declared, bool names_files) const;
  /// Throws QueryError if the query waits for the end.
  void check_use(const Source& source) const;
  Decoder::Options decoding(const Source& source, bool keep_text, bool is_recorded,
                            Conventions::Clock clock) const;
  record::InputDescription describe(const Source& source) const;
  /// Unless an option says how time moves.
  void default_to_arrival(Settings& settings);

  InputFormat format;  // First, since it may add options.
  InputOptions options;
  TimeOptions time_options;
  TimeLayout times;
  std::vector<ComputedTime> computed_times;
  /// Of a topic: whether a message with no value is a record of nulls.
  bool keeps_tombstones = false;
};

}  // namespace whilst
