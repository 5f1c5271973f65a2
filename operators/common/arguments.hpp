#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// How a function over streams, or a window, is called.
struct Signature {
  std::string_view name;
  /// A call, for messages.
  std::string_view usage;
  /// How many arguments go by position, not counting the stream.
  std::size_t least = 0;
  std::size_t most = least;
  /// The names of those that go by name, none of which need be given.
  std::vector<std::string> options{};
};

/// Reads the arguments of one call. Every mistake throws QueryError.
class Arguments {
 public:
  enum class Sign : std::uint8_t { any, not_negative, positive };

  /// The items without a name go by position.
  Arguments(const Signature& signature, const Row& items, TimeKind stream_kind);

  std::string_view function() const { return name_; }
  const std::vector<Expr>& positional() const { return positional_; }
  /// One expression, or none. Only `order_by` may be given several times.
  std::vector<Expr> option(std::string_view name) const;

  /// `value`, which must be a constant other than null. `role` names it in messages.
  Value constant(const Expr& value, std::string_view role) const;
  /// That it is a constant from 0 to 1.
  void check_fraction(std::size_t position) const;
  /// A whole number from 1 up.
  std::size_t count(std::size_t position, std::string_view role) const;
  /// A constant length of time, or 0 if the argument was left out.
  Time length(std::size_t position, std::string_view role, Sign sign);
  /// A constant length of time above 0, if the option is given.
  std::optional<Time> length_option(std::string_view name);
  /// Checks that `value` is a length in the stream's kind of time.
  void check_length(const Expr& value, std::string_view role);
  void require_calendar();
  /// Refuses a stream of table rows.
  void require_starts() const;

  /// The stream's, or else that of the lengths that have been read.
  TimeKind time_kind() const { return time_kind_; }
  std::string describe(Time length) const;
  [[noreturn]] void fail(std::string_view role, std::string_view problem) const;

 private:
  Time length_of(const Expr& given, std::string_view role, Sign sign);

  std::string_view name_;
  std::vector<Expr> positional_;
  Row named_;
  TimeKind time_kind_;
};

/// Why the function refuses an event that has always been live.
std::string needs_finite_start(std::string_view function);

/// Throws QueryError, with that reason, for a stream of table rows.
void require_starts(std::string_view function, TimeKind stream_kind);

}  // namespace whilst
