#pragma once

#include <whilst/over.hpp>

// Row patterns, for `Stream::match`, as in SQL's MATCH_RECOGNIZE:
//
//     using namespace whilst::pattern;
//     logins.match(
//         [](auto login) {
//           return Match{.partition_by = keys(login.user),
//                        .pattern = variable("failed").repeat(3) + variable("success"),
//                        .define = {{"failed", (!login.ok).expr()}, {"success", login.ok.expr()}},
//                        .within = 20s};
//         },
//         [](auto login) { return row<Burst>(login.user, count(of("failed", login.ok))); });

namespace whilst::pattern {

struct RowPattern {
  enum class Kind : std::uint8_t {
    sequence,
    variable,
    choice,  ///< The earlier parts are preferred.
    permutation,
    repetition,
    exclusion,  ///< Its rows are left out of ALL ROWS PER MATCH.
    absence,    ///< Any events that are not `name`. At the pattern's end, until the time is up.
    beginning,  ///< `^`
    end,        ///< `$`
  };
  static constexpr std::size_t kAny = SIZE_MAX;

  Kind kind = Kind::sequence;
  std::vector<RowPattern> parts{};
  std::string name{};
  std::size_t least = 0;
  std::size_t most = kAny;
  bool is_reluctant = false;

  RowPattern repeat(std::size_t from, std::size_t to = kAny) const {
    return {Kind::repetition, {*this}, {}, from, to};
  }
  /// The same, as few times as will do.
  RowPattern repeat_reluctantly(std::size_t from, std::size_t to = kAny) const {
    return {Kind::repetition, {*this}, {}, from, to, true};
  }
};

inline RowPattern variable(std::string name) {
  return {RowPattern::Kind::variable, {}, std::move(name)};
}
inline RowPattern absence(std::string name) {
  return {RowPattern::Kind::absence, {}, std::move(name)};
}
inline RowPattern permute(std::vector<RowPattern> parts) {
  return {RowPattern::Kind::permutation, std::move(parts)};
}
inline RowPattern operator+(RowPattern first, RowPattern second) {
  if (first.kind != RowPattern::Kind::sequence) first = {RowPattern::Kind::sequence, {first}};
  first.parts.push_back(std::move(second));
  return first;
}
inline RowPattern operator|(RowPattern preferred, RowPattern other) {
  return {RowPattern::Kind::choice, {std::move(preferred), std::move(other)}};
}

/// AFTER MATCH SKIP.
enum class Skip : std::uint8_t { past_last_row, to_next_row, to_first, to_last };
enum class RowsPerMatch : std::uint8_t { one, all, all_but_empty_matches, all_and_unmatched };

struct Subset {
  std::string name;
  std::vector<std::string> variables{};
};

struct Match {
  Row partition_by{};
  /// Among equal starts.
  std::vector<SortKey> order_by{};
  RowPattern pattern{};
  /// A variable with no condition matches any event.
  Row define{};
  /// A match's last event starts less than this after its first.
  std::optional<Length> within{};
  std::vector<Subset> subsets{};
  Skip skip = Skip::past_last_row;
  /// The variable of `to_first` and `to_last`.
  std::string skip_to{};
  RowsPerMatch rows = RowsPerMatch::one;
  /// Whether an attempt whose time ran out gives a result too.
  bool shows_timeouts = false;
};

// For conditions and measures. A plain column is that of the match's last row so far, and an
// aggregate covers its rows so far.

/// The value as read from the rows of one variable or subset.
Expr of(std::string_view variable, const Expr& value);
/// In the match's first or last such row, or the one that is `offset` further in.
Expr first(const Expr& value, std::size_t offset = 0);
Expr last(const Expr& value, std::size_t offset = 0);
/// In the event that is so many before that row, in the match or not. A negative one looks ahead.
Expr prev(const Expr& value, std::int64_t distance = 1);
/// With ALL ROWS PER MATCH: an aggregate, `first` or `last` over the whole match.
Expr final(const Expr& value);
/// In the event that a result stands for, which with one row for each match is the first.
Expr own(const Expr& value);

template <class T>
auto of(std::string_view variable, const Term<T>& value) {
  return Term<std::optional<detail::Plain<T>>>(of(variable, value.expr()));
}
template <class T>
auto first(const Term<T>& value, std::size_t offset = 0) {
  return Term<std::optional<detail::Plain<T>>>(first(value.expr(), offset));
}
template <class T>
auto last(const Term<T>& value, std::size_t offset = 0) {
  return Term<std::optional<detail::Plain<T>>>(last(value.expr(), offset));
}
template <class T>
auto prev(const Term<T>& value, std::int64_t distance = 1) {
  return Term<std::optional<detail::Plain<T>>>(prev(value.expr(), distance));
}
template <class T>
Term<T> final(const Term<T>& value) {
  return Term<T>(final(value.expr()));
}

/// The name of the row's variable.
Term<std::optional<std::string>> classifier();
/// From 1 in each partition.
Term<std::optional<std::int64_t>> match_number();
Term<bool> timed_out();

}  // namespace whilst::pattern
