#include <algorithm>
#include <numeric>

#include "tests/model/model.hpp"

namespace whilst::model {
namespace {

/// Tries the ways to match from one event, the most preferred first.
class Backtracker {
 public:
  Backtracker(const PatternQuery& query, const Events& partition, std::size_t first)
      : taken{partition, first, {}, {}, query.within}, query_(query), limit_(first) {
    const Time deadline = forgotten_at(partition[first], query.within);
    while (limit_ < partition.size() && partition[limit_].start < deadline) ++limit_;
  }

  bool find() {
    return match(query_.pattern, false, [] { return true; });
  }

  Taken taken;
  /// The first way that wanted an event when there were no more in time.
  std::optional<Taken> unfinished;
  bool has_waited = false;

 private:
  using Rest = std::function<bool()>;
  using Parts = std::span<const Regex>;

  std::size_t next() const { return taken.first + taken.variables.size(); }

  bool take(char variable, bool must_hold, bool is_excluded, const Rest& rest) {
    if (next() == limit_ && !unfinished && !has_waited) unfinished.emplace(taken);
    if (next() == limit_) return false;
    taken.variables += variable;
    taken.excluded.push_back(is_excluded);
    const bool fits = query_.conditions.at(variable)(taken) == must_hold;
    if (!must_hold) taken.variables.back() = '-';
    if (fits && rest()) return true;
    taken.variables.pop_back();
    taken.excluded.pop_back();
    return false;
  }

  bool all_of(Parts parts, bool is_excluded, const Rest& rest) {
    if (parts.empty()) return rest();
    return match(parts[0], is_excluded,
                 [&] { return all_of(parts.subspan(1), is_excluded, rest); });
  }

  bool any_order(const std::vector<Regex>& parts, bool is_excluded, const Rest& rest) {
    std::vector<std::size_t> order(parts.size());
    std::iota(order.begin(), order.end(), 0);
    for (bool more = true; more; more = std::ranges::next_permutation(order).found) {
      std::vector<Regex> ordered;
      for (const std::size_t part : order) ordered.push_back(parts[part]);
      if (all_of(ordered, is_excluded, rest)) return true;
    }
    return false;
  }

  bool repeat(const Regex& loop, std::size_t done, bool is_excluded, const Rest& rest) {
    const auto again = [&, before = next()] {
      return done < loop.most &&
             match(
                 loop.parts[0], is_excluded,
                 [&] {
                   const bool is_stuck =
                       next() == before && done >= loop.least && loop.most == SIZE_MAX;
                   return is_stuck ? rest() : repeat(loop, done + 1, is_excluded, rest);
                 });
    };
    if (done < loop.least) return again();
    return loop.is_reluctant ? rest() || again() : again() || rest();
  }

  bool absent(char variable, const Rest& rest) {
    return rest() || take(variable, false, true, [&] { return absent(variable, rest); });
  }

  bool at_end(const Rest& rest) {
    if (next() != limit_) return false;
    const bool had_waited = std::exchange(has_waited, true);
    if (rest()) return true;
    has_waited = had_waited;
    return false;
  }

  bool match(const Regex& part, bool is_excluded, const Rest& rest) {
    constexpr std::size_t kMostSteps = 100'000;
    if (++steps_ > kMostSteps || taken.variables.size() > 150) throw TooManyResults();
    switch (part.kind) {
      case Regex::Kind::take: return take(part.variable, true, is_excluded, rest);
      case Regex::Kind::sequence: return all_of(part.parts, is_excluded, rest);
      case Regex::Kind::exclude: return all_of(part.parts, true, rest);
      case Regex::Kind::permute: return any_order(part.parts, is_excluded, rest);
      case Regex::Kind::repeat: return repeat(part, 0, is_excluded, rest);
      case Regex::Kind::end: return at_end(rest);
      case Regex::Kind::begin:
        return taken.variables.empty() &&
               Taken{taken.partition, taken.first, "a", {}, query_.within}.neighbour(-1) ==
                   nullptr &&
               rest();
      case Regex::Kind::absent:
        return absent(part.variable,
                      &part == &query_.pattern.parts.back() ? [&] { return at_end(rest); } : rest);
      case Regex::Kind::choice: break;
    }
    return std::ranges::any_of(part.parts,
                               [&](const Regex& each) { return match(each, is_excluded, rest); });
  }

  const PatternQuery& query_;
  std::size_t limit_;
  std::size_t steps_ = 0;
};

void add_results(const PatternQuery& query, const Taken& taken, std::int64_t number, bool lasts_out,
                 Events& results) {
  const Time start = taken.partition[taken.first].start;
  const std::size_t size = taken.variables.size();
  if (query.rows == PatternQuery::Rows::one) {
    const Time end = lasts_out ? forgotten_at(taken.partition[taken.first], query.within)
                               : (size == 0 ? start : taken.last().start) + 1;
    results.push_back({start, end, query.measures(taken, size, number)});
  } else if (size == 0 && query.rows != PatternQuery::Rows::all_but_empty) {
    results.push_back({start, start + 1, query.measures(taken, 0, number)});
  }
  for (std::size_t i = 0; i < size && query.rows != PatternQuery::Rows::one; ++i) {
    const Time own = taken.partition[taken.first + i].start;
    if (!taken.excluded[i]) results.push_back({own, own + 1, query.measures(taken, i + 1, number)});
  }
}

Taken without_last_passed(Taken taken) {
  taken.variables.erase(taken.variables.find_last_not_of('-') + 1);
  return taken;
}

/// 0 where the standard makes it an error.
std::size_t skipped(PatternQuery::Skip skip, const std::string& variables) {
  if (variables.empty() || skip == PatternQuery::Skip::to_next) return 1;
  if (skip == PatternQuery::Skip::past_last) return variables.size();
  const std::size_t at =
      skip == PatternQuery::Skip::to_first_b ? variables.find('b') : variables.rfind('b');
  return at == std::string::npos ? 0 : at;
}

void match_partition(const PatternQuery& query, const Events& events, Events& results) {
  std::int64_t number = 0;
  std::size_t covered = 0;
  for (std::size_t first = 0; first < events.size();) {
    if (first > 0 && forgotten_at(events[first - 1], query.within) <= events[first].start)
      number = 0;
    Backtracker search(query, events, first);
    std::size_t step = 1;
    if (search.find()) {
      const Taken taken = without_last_passed(search.taken);
      step = skipped(query.skip, taken.variables);
      if (step > 0) {
        add_results(query, taken, ++number, search.has_waited && query.within != kForever, results);
        covered = std::max(covered, first + taken.variables.size());
      }
    } else if (query.shows_timeouts && search.unfinished) {
      add_results(query, without_last_passed(*search.unfinished), 0, true, results);
    } else if (query.rows == PatternQuery::Rows::all_and_unmatched && first >= covered) {
      add_results(query, search.taken, 0, false, results);
    }
    first += std::max<std::size_t>(step, 1);
  }
}

}  // namespace

std::vector<Values> Taken::of(std::string_view wanted, std::size_t count) const {
  std::vector<Values> rows;
  for (std::size_t i = 0; i < std::min(count, variables.size()); ++i) {
    if (wanted.find(variables[i]) != std::string_view::npos)
      rows.push_back(partition[first + i].values);
  }
  return rows;
}

const Event* Taken::neighbour(int direction) const {
  const std::size_t own = first + variables.size() - 1;
  if (direction < 0 ? own == 0 : own + 1 == partition.size()) return nullptr;
  const std::size_t earlier = direction < 0 ? own - 1 : own;
  if (forgotten_at(partition[earlier], within) <= partition[earlier + 1].start) return nullptr;
  return &partition[direction < 0 ? earlier : earlier + 1];
}

Events matches(const Events& input, const PatternQuery& query) {
  Events results;
  for (const auto& [key, events] : by_key(with_finite_starts(input), query.key))
    match_partition(query, in_order(events, query.by_n), results);
  return results;
}

}  // namespace whilst::model
