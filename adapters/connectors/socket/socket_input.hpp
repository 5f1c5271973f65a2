#pragma once

#include "adapters/formats/computed_time.hpp"
#include "adapters/formats/decoder.hpp"
#include "adapters/formats/input_format.hpp"
#include "adapters/job/description.hpp"

namespace whilst::serve {

/// An input whose records come from senders: over its socket, if it has one, and over HTTP. There
/// is no data to survey, so its options alone say how they are read.
class SocketInput {
 public:
  /// Checks the options.
  SocketInput(sql::Declaration declared, const Extensions& extensions);

  const sql::Declaration& declared() const { return declared_; }
  const std::string& name() const { return declared_.name.text; }

  sql::BoundInput add_to(Query& query) const;
  /// Once the query has been planned, and before the calls below.
  void set_use(const InputUse& use);

  /// Whether a sender's CTI moves it no further than the clock.
  bool is_held_to_clock() const;
  const InputFormat& format() const { return format_; }
  const std::vector<ComputedTime>& computed_times() const { return computed_times_; }
  Decoder::Options decoding(bool keep_text, bool is_recorded, Conventions::Clock clock) const;
  record::InputDescription describe() const;

 private:
  void check_options();

  sql::Declaration declared_;
  InputOptions options_;
  TimeOptions time_options_;
  TimeLayout times_;
  InputFormat format_;
  std::vector<ComputedTime> computed_times_;
  InputUse use_;
};

}  // namespace whilst::serve
