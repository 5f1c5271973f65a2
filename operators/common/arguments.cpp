#include "operators/common/arguments.hpp"

#include <fmt/core.h>

#include <cmath>

#include "engine/expr/functions.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

Arguments::Arguments(const Signature& signature, const Row& items, TimeKind stream_kind)
    : name_(signature.name), time_kind_(stream_kind) {
  for (const Row::Item& item : items) {
    if (item.name.empty()) {
      positional_.push_back(item.value);
    } else if (std::ranges::count(signature.options, lower_case(item.name)) == 0) {
      throw QueryError(fmt::format("{} has no option {}{}", quote(name_), quote(item.name),
                                   suggest(item.name, signature.options, "it has")));
    } else if (!option(item.name).empty() && !same_name(item.name, "order_by")) {
      throw QueryError(quote(item.name) + " is given twice");
    } else {
      named_.add(item.name, item.value);
    }
  }
  if (positional_.size() < signature.least || positional_.size() > signature.most) {
    throw QueryError(fmt::format("too {} arguments; it is written {}",
                                 positional_.size() < signature.least ? "few" : "many",
                                 signature.usage));
  }
}

std::vector<Expr> Arguments::option(std::string_view name) const {
  std::vector<Expr> values;
  for (const Row::Item& item : named_) {
    if (same_name(item.name, name)) values.push_back(item.value);
  }
  return values;
}

Value Arguments::constant(const Expr& value, std::string_view role) const {
  if (!is_literal(value)) fail(role, "must be a constant");
  if (value.node().value.is_null()) fail(role, "cannot be null");
  return value.node().value;
}

void Arguments::check_fraction(std::size_t position) const {
  const Value given = constant(positional_.at(position), "fraction");
  const double fraction =
      common_type(given.type(), Type::real) ? cast(given, Type::real).node().value.real() : -1;
  if (std::isnan(fraction) || fraction < 0 || fraction > 1)
    fail("fraction", "must be from 0 to 1, as in 0.99");
}

std::size_t Arguments::count(std::size_t position, std::string_view role) const {
  const Value value = constant(positional_[position], role);
  if (value.type() != Type::integer || value.integer() < 1)
    fail(role, "must be a whole number from 1 up");
  return static_cast<std::size_t>(value.integer());
}

Time Arguments::length(std::size_t position, std::string_view role, Sign sign) {
  return position < positional_.size() ? length_of(positional_[position], role, sign) : 0;
}

std::optional<Time> Arguments::length_option(std::string_view name) {
  const std::vector<Expr> given = option(name);
  if (given.empty()) return std::nullopt;
  return length_of(given[0], quote(name), Sign::positive);
}

Time Arguments::length_of(const Expr& given, std::string_view role, Sign sign) {
  const Value value = constant(given, role);
  // A plain 0 suits both kinds of time.
  if (value != Value(0)) check_length(value, role);
  if (sign == Sign::positive && value.integer() <= 0) fail(role, "must be more than 0");
  if (sign == Sign::not_negative && value.integer() < 0) fail(role, "cannot be negative");
  return value.integer();
}

void Arguments::check_length(const Expr& value, std::string_view role) {
  if (value.type() == Type::duration) {
    if (time_kind_ == TimeKind::ticks) {
      fail(role,
           "must be a plain number, since the stream's times are plain ticks; or give the input a "
           "`unit`, such as 's', 'ms' or 'excel'");
    }
    if (time_kind_ == TimeKind::any) time_kind_ = TimeKind::calendar;
  } else if (time_kind_ == TimeKind::calendar) {
    fail(role,
         "must be a duration, such as 30s, 5m or n * 1s, since the stream has calendar times");
  } else if (value.type() == Type::integer) {
    if (time_kind_ == TimeKind::any) time_kind_ = TimeKind::ticks;
  } else if (value.type() != Type::null) {
    fail(role, fmt::format("must be a length of time, not a {}", type_name(value.type())));
  }
}

void Arguments::require_calendar() {
  if (time_kind_ == TimeKind::ticks) {
    throw QueryError(
        "the stream's times are plain ticks, which have no calendar; give the input a `unit`, such "
        "as 's' or 'ms'");
  }
  time_kind_ = TimeKind::calendar;
}

void Arguments::require_starts() const { whilst::require_starts(name_, time_kind_); }

void require_starts(std::string_view function, TimeKind stream_kind) {
  if (stream_kind == TimeKind::timeless) throw QueryError(needs_finite_start(function));
}

std::string Arguments::describe(Time length) const { return describe_length(length, time_kind_); }

void Arguments::fail(std::string_view role, std::string_view problem) const {
  throw QueryError(fmt::format("the {} of {} {}", role, quote(name_), problem));
}

std::string needs_finite_start(std::string_view function) {
  return fmt::format(
      "{} needs a finite start, which a table's row and an event with a null start lack; CROSS "
      "JOIN observed() gives them one",
      quote(function));
}

}  // namespace whilst
