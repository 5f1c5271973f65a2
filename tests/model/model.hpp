#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>
#include <whilst/time.hpp>

// The operators' meaning, by brute force. It shares no code with the engine.

namespace whilst::model {

/// Every stream of the model has these columns.
struct Values {
  std::optional<std::int64_t> k;
  std::optional<std::string> s;
  std::optional<double> x;
  std::int64_t n = 0;

  auto operator<=>(const Values&) const = default;
};

struct Event {
  Time start;
  Time end;
  Values values;
  /// Whether the end must be known as soon as the start is.
  bool end_comes_with_start = true;

  bool operator==(const Event& other) const {
    return start == other.start && end == other.end && values == other.values;
  }
};

std::ostream& operator<<(std::ostream& out, const Event& event);

using Events = std::vector<Event>;
using Matches = std::function<bool(const Values&, const Values&)>;
using Combine = std::function<Values(const Values&, const Values&)>;
using Select = std::function<Values(const Values&)>;

/// Thrown by a join with more results than are worth checking. A few with no key multiply fast.
struct TooManyResults : std::exception {};

/// In an order that makes equal bags equal vectors.
Events sorted(Events events);

Events filter(const Events& input, const std::function<bool(const Values&)>& predicate);
Events project(const Events& input, const Select& select);
Events union_all(const Events& a, const Events& b);
Events inner_join(const Events& left, const Events& right, const Matches& matches,
                  const Combine& combine);
Events anti_join(const Events& left, const Events& right, const Matches& matches);

}  // namespace whilst::model
