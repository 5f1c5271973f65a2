#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace whilst {

/// The base of everything that Whilst throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The query, its options or a call of the API is wrong, whatever the data.
class QueryError : public Error {
 public:
  using Error::Error;
};

/// The data or its surroundings stopped a run.
class RunError : public Error {
 public:
  using Error::Error;
};

/// A record that did not enter the query as it was given, or a row that an expression failed on.
struct Reject {
  enum class Kind : std::uint8_t { bad, late, adjusted };

  Kind kind = Kind::bad;
  std::string input{};    ///< Empty for a row that came out of an operator with state.
  std::string source{};   ///< The producer's name, or else the input's `source`.
  std::int64_t line = 0;  ///< From 1; 0 where it is not known.
  std::string reason{};
  std::string text{};  ///< The original record, where the producer supplied it.

  /// The place and the reason, as in "a.csv:3: input `a`: …".
  std::string message() const;
};

/// A reject whose policy is to fail.
class RejectError : public RunError {
 public:
  explicit RejectError(const Reject& reject)
      : RunError(reject.message()), reject_(std::make_shared<Reject>(reject)) {}

  const Reject& reject() const { return *reject_; }

 private:
  std::shared_ptr<const Reject> reject_;  // Shared, so that copying the exception cannot throw.
};

}  // namespace whilst
