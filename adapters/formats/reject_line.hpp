#pragma once

#include <string>
#include <whilst/error.hpp>

namespace whilst {

/// The reject as a line of JSON, with its line end.
std::string reject_line(const Reject& reject);

/// A result that a webhook or a topic did not take, and will not be sent again.
struct Undelivered {
  std::string output;
  std::string reason;
  std::string text;
  /// Its Idempotency-Key, or its message's key.
  std::string key;
  /// Of the receiver's last answer, or 0.
  int status;
  std::string reply;
};

std::string reject_line(const Undelivered& record);

/// What became of it: "skipped", "dropped" or "adjusted".
std::string_view fate_of(const Reject& reject);

}  // namespace whilst
