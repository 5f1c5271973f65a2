#pragma once

#include <optional>
#include <whilst/term.hpp>

// In the lambda of a `where` or a `select`, these read the lifetime of the event at hand; in a
// join's selector, of the overlap. They are null where it is infinite. `end_time` and `duration`
// make an open event wait until it closes.

namespace whilst {
namespace detail {

enum class Endpoint : std::uint8_t { start, end };
Expr endpoint(Endpoint which, Type type);

}  // namespace detail

/// `T` is Timestamp, or Time for a plain count of ticks.
template <detail::OneOf<Timestamp, Time> T = Timestamp>
auto start_time() {
  return Term<std::optional<T>>(detail::endpoint(detail::Endpoint::start, detail::type_of<T>()));
}

template <detail::OneOf<Timestamp, Time> T = Timestamp>
auto end_time() {
  return Term<std::optional<T>>(detail::endpoint(detail::Endpoint::end, detail::type_of<T>()));
}

/// A Duration if `T` is Timestamp.
template <detail::OneOf<Timestamp, Time> T = Timestamp>
auto duration() {
  return end_time<T>() - start_time<T>();
}

}  // namespace whilst
