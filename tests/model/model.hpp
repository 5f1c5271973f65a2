#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <vector>
#include <whilst/time.hpp>

// The operators' meaning, by brute force. It shares no code with the engine.

namespace whilst::model {

/// Every stream of the model has these columns.
struct Values {
  std::optional<std::int64_t> k{};
  std::optional<std::string> s{};
  std::optional<double> x{};
  std::int64_t n = 0;

  auto operator<=>(const Values&) const = default;
};

struct Event {
  Time start;
  Time end;
  Values values;
  /// Whether the end must be known as soon as the start is.
  bool end_comes_with_start = true;
  /// Its place in the order of arrival, for as long as that orders equal starts.
  std::optional<std::size_t> arrival{};

  bool operator==(const Event& other) const {
    return start == other.start && end == other.end && values == other.values;
  }
};

std::ostream& operator<<(std::ostream& out, const Event& event);

using Events = std::vector<Event>;
using Matches = std::function<bool(const Values&, const Values&)>;
using Combine = std::function<Values(const Values&, const Values&)>;
using Select = std::function<Values(const Values&)>;

/// The part of a row that is its key, with the rest left as it is by default.
using Key = Select;
using Summarize = std::function<Values(const std::vector<Values>&)>;
/// For times, so that nothing overflows.
__extension__ using Wide = __int128;

/// Thrown where there are more results than are worth checking. A few joins multiply fast.
struct TooManyResults : std::exception {};

/// In an order that makes equal bags equal vectors.
Events sorted(Events events);

/// By start, then by `n` if that is asked for, and then by arrival, or else by values and end.
Events in_order(Events events, bool by_n);
std::map<Values, Events> by_key(const Events& events, const Key& key);
/// An end past the range of time is forever.
Time as_end(Wide time);

// model.cpp
Events filter(const Events& input, const std::function<bool(const Values&)>& predicate);
Events project(const Events& input, const Select& select);
Events union_all(const Events& a, const Events& b);
Events inner_join(const Events& left, const Events& right, const Matches& matches,
                  const Combine& combine);
Events anti_join(const Events& left, const Events& right, const Matches& matches);
Events semi_join(const Events& left, const Events& right, const Matches& matches);
Events clip_join(const Events& left, const Events& right, const Matches& matches);
struct Until {
  std::optional<Time> within;
  bool by_n;
  Combine combine;
  Select alone;
};
Events until_join(const Events& left, const Events& right, const Matches& matches,
                  const Until& until);
/// The maximal parts of `event` during which `holds` is true of the number of live `others`.
Events parts_where(const Event& event, const Events& others,
                   const std::function<bool(std::size_t)>& holds);

// model_lifetimes.cpp. An event that a function refuses is left out, as a skipped bad record is.
Events with_finite_starts(Events input);
Events shift(const Events& input, Time length);
Events lasting(const Events& input, const std::function<Wide(const Values&)>& length);
Events extend(const Events& input, Time length);
Events sustained(const Events& input, Time length);
Events sustained_by_key(const Events& input, Time length, const Key& key);
Events forever(Events input);
Events at_end(const Events& input);
Events chop(const Events& input, Time size, Time offset);
/// When a key whose latest event is this one is forgotten. `within` may be kForever.
inline Time forgotten_at(const Event& event, Time within) {
  const bool is_never =
      within == kForever || event.start == kAlways || event.start > kForever - within;
  return is_never ? kForever : event.start + within;
}

Events latest(const Events& input, const Key& key, bool by_n, Time within);
/// Each event's `x` becomes that of the one `distance` before.
Events lag(const Events& input, const Key& key, std::size_t distance, bool by_n, Time within);
/// Each has the values of its first event.
Events episodes(const Events& input, const Key& key);
Events stitch(const Events& input, std::size_t most_levels);
Events observed(const Events& all);

// model_reshaping.cpp. The keys here match nothing if they are null.
using Sides = std::vector<std::vector<Values>>;
using Digest = std::function<Values(const Sides&)>;
/// `combine` is given the later event first.
Events pairs(const Events& input, const Matches& same_key, bool by_n, const Combine& combine);
/// One result for each key and span.
Events combine_full(const std::vector<Events>& sides,
                    const std::function<std::optional<Values>(const Values&)>& key,
                    const Digest& digest);
/// One for each of `rows` and span of its partners among `others`, which come second in the digest.
Events combine_by_row(const Events& rows, const Events& others, const Matches& same_key,
                      const Digest& digest);

// model_windows.cpp. Each takes the events of one group.
Wide round_down(Wide time, Time size, Time offset);
Events snapshots(const Events& group, const Summarize& summarize);
/// Without the events that would be in a window which starts before the range of time.
Events within_hops(Events group, Time size, Time hop, Time offset);
Events hops(const Events& group, Time size, Time hop, Time offset, const Summarize& summarize);
/// The windows that hold no start, and begin after `after` and before `before`. They have no
/// values.
Events empty_hops(const Events& group, Time size, Time hop, Time offset, Wide after, Wide before);
/// From each time that the group ceases to be live, until it is again or `length` has passed.
Events spans_after(const Events& group, Time length);
Events sessions(const Events& group, Time gap, const Summarize& summarize);
Events last_n(const Events& group, std::size_t count, bool by_n, Time within,
              const Summarize& summarize);
Events overall(const Events& group, const Summarize& summarize);

// model_over.cpp

/// A window function, which takes the place of `x`.
struct WindowFunction {
  enum class Order : std::uint8_t { start, start_and_n, start_backwards, n, k_backwards };
  enum class Unit : std::uint8_t { rows, range, groups };
  enum class Leaves : std::uint8_t { nothing, row, peers, other_peers };
  /// What a function sees from one row.
  struct Place {
    const Events& partition;
    std::size_t row;
    /// For each row, from 0.
    const std::vector<std::int64_t>& peer_groups;
    std::vector<Values> frame;
  };
  using Result = std::function<std::optional<double>(const Place&)>;

  Key key;
  Order order;
  Result result{};
  Unit unit = Unit::range;
  std::optional<std::int64_t> from{};
  std::optional<std::int64_t> to = 0;
  Leaves leaves = Leaves::nothing;
  Time within = kForever;
  /// If it is set, the rows keep their `x`, and only those with a result up to this are given.
  std::optional<double> most{};
};

Events over(const Events& input, const WindowFunction& function);

/// The query's answers over the rows that are live at each instant, stitched.
using TableQuery =
    std::function<std::vector<Values>(const std::vector<Values>&, const std::vector<Values>&)>;
Events at_each_instant(const Events& a, const Events& b, const TableQuery& query);

// model_patterns.cpp

/// A pattern over the variables a, b and c.
struct Regex {
  enum class Kind : std::uint8_t {
    take,
    sequence,
    choice,
    permute,
    repeat,
    exclude,
    absent,
    begin,
    end
  };

  Kind kind;
  char variable = 0;
  std::vector<Regex> parts{};
  std::size_t least = 0;
  std::size_t most = 0;
  bool is_reluctant = false;
};

/// A match so far. An event that an absence has passed over has the variable '-'.
struct Taken {
  const Events& partition;
  std::size_t first;
  std::string variables{};
  std::vector<bool> excluded{};
  Time within = kForever;

  /// The events of any of those variables, among the first so many.
  std::vector<Values> of(std::string_view wanted, std::size_t count = SIZE_MAX) const;
  const Event& last() const { return partition[first + variables.size() - 1]; }
  /// So many before or after the last, unless a gap lies between.
  const Event* neighbour(int direction) const;
};

struct PatternQuery {
  enum class Skip : std::uint8_t { past_last, to_next, to_first_b, to_last_b };
  enum class Rows : std::uint8_t { one, all, all_but_empty, all_and_unmatched };
  /// Given how many rows it sees, and the match's number or 0.
  using Measures = std::function<Values(const Taken&, std::size_t seen, std::int64_t number)>;

  Key key;
  bool by_n = false;
  Regex pattern{Regex::Kind::sequence};
  std::map<char, std::function<bool(const Taken&)>> conditions{};
  Time within = kForever;
  Skip skip = Skip::past_last;
  Rows rows = Rows::one;
  bool shows_timeouts = false;
  Measures measures{};
};

/// By backtracking.
Events matches(const Events& input, const PatternQuery& query);

}  // namespace whilst::model
