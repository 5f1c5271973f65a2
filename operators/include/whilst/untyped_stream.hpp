#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>
#include <whilst/lifetime.hpp>
#include <whilst/pattern.hpp>
#include <whilst/row.hpp>

namespace whilst {

/// How `Stream::asof_join` matches.
struct AsOf {
  /// Whether a left event that has no match is kept, with nulls for the right.
  bool keeps_left = false;
  /// The greatest distance at which two still match.
  std::optional<Value> within{};
  /// Between tables: the same for a right row.
  bool keeps_right = false;
};

namespace detail {

struct Correlation;
struct StreamState;
class UntypedStream;

/// A SELECT. It aggregates if it has anything but items, or they hold an aggregate.
struct Selection {
  Row items;
  std::vector<Expr> keys{};
  std::optional<Window> window{};
  std::optional<Expr> having{};
  /// Gives `observed()`, within which a HAVING with no key is also tried on empty groups.
  std::function<UntypedStream()> observed{};
  /// Whether the stream is known to have no rows, and so may as well be a table.
  bool is_blank = false;
  /// Whether its aggregates mean nothing for a group with no rows.
  bool needs_rows = false;
  /// Whether the user wrote no aggregate, and so is not to be warned of this one.
  bool is_implied = false;
  /// For GROUPING SETS: the keys of each, by their positions.
  std::optional<std::vector<std::vector<std::size_t>>> sets{};
  /// A filter that comes after the window functions.
  std::optional<Expr> qualify{};
  /// For a table: what takes the place of its rows' order of arrival.
  std::optional<Expr> number{};
};

bool is_aggregation(const Selection& selection);
/// For GROUP BY ALL: the items that read a column, and have no aggregate or window function.
std::vector<Expr> unaggregated(const Row& items);

Row side_by_side(const Row& left, const Row& right);
Row nulls_of(const Schema& schema);

/// A mistake in one item of a selection. Its HAVING, its window and its QUALIFY count as three
/// more.
class SelectionError : public QueryError {
 public:
  SelectionError(const std::string& message, std::size_t item) : QueryError(message), item_(item) {}
  std::size_t item() const { return item_; }

 private:
  std::size_t item_;
};

/// The builder without its types. Stream documents the operations.
class UntypedStream {
 public:
  template <class Result>
  using Unary = std::function<Result(const Row&)>;
  template <class Result>
  using Binary = std::function<Result(const Row&, const Row&)>;
  using GroupBody = std::function<UntypedStream(const UntypedStream& group, const Row& key)>;

  enum class Cut : std::uint8_t { anti, semi, clip };

  explicit UntypedStream(const StreamState& state);

  const Schema& schema() const;
  TimeKind time_kind() const;
  /// Whether it comes from `order_by`, through nothing but `select`.
  bool is_ordered() const { return is_ordered_; }
  /// Throws QueryError if a `where` has read an enclosing lambda's row.
  const StreamState& state() const;

  UntypedStream where(const Unary<Expr>& predicate) const;
  UntypedStream select(const Unary<Selection>& selector) const;
  /// `later` are terms that a filter will ask for. They matter only if they make it a range join.
  UntypedStream join(const UntypedStream& right, const Binary<Expr>& predicate,
                     const Binary<Row>& selector,
                     const Binary<std::vector<Expr>>& later = {}) const;
  /// With `last_is_inequality` the predicate's last equality stands for `>=`, as in USING, unless
  /// both sides are events and it does not compare their times.
  UntypedStream asof_join(const UntypedStream& right, const Binary<Expr>& predicate,
                          const Binary<Row>& selector, const AsOf& options,
                          bool last_is_inequality = false) const;
  UntypedStream cut_by(Cut cut, const UntypedStream& right, const Binary<Expr>& predicate) const;
  UntypedStream until_join(const UntypedStream& right, const Binary<Expr>& predicate,
                           const Binary<Row>& selector, const std::optional<Expr>& within,
                           const Unary<Row>& order_by) const;
  UntypedStream pairs(const Unary<Row>& key, const Unary<Row>& order_by,
                      const Binary<Row>& selector) const;
  /// A SelectionError counts through the conditions, and then the selector's items.
  UntypedStream match(const Unary<pattern::Match>& describe, const Unary<Row>& selector) const;
  /// Adds the columns of an Element.
  UntypedStream explode(const Unary<Row>& json, bool keeps_row) const;
  UntypedStream union_all(const UntypedStream& other) const;
  UntypedStream except(const UntypedStream& other, bool all) const;
  UntypedStream intersect(const UntypedStream& other, bool all) const;
  UntypedStream apply(std::string_view name, const Unary<Row>& arguments) const;
  UntypedStream group_apply(const Unary<Row>& key_selector, const GroupBody& body) const;
  UntypedStream order_by(const Unary<std::vector<SortKey>>& selector,
                         std::optional<std::size_t> limit, std::size_t offset = 0) const;

  /// Adds each event's start as a column, and then its end if that is asked for. A join that bounds
  /// one such start by another is a range join.
  UntypedStream with_times(bool with_end) const;
  /// For an input, one of whose columns repeats the start. The same goes for that column.
  UntypedStream with_start_in(std::size_t column) const;
  /// Which end of each event's lifetime the column is known to repeat, if either.
  std::optional<Endpoint> endpoint_in(std::size_t column) const;

  // As a subquery.
  Expr is_empty() const;
  /// Whether no row passes the test, which may read anything that the result's place can.
  Expr has_none(const Unary<Expr>& test) const;
  /// The first column of its one row, or null. With more rows it fails.
  Expr only_value() const;

 private:
  friend class Subquery;

  /// With the terms that wait reading keys of a grouping, in the place of the row.
  UntypedStream keyed_by_correlation() const;
  /// `result`, which has this stream's groupings, with the terms that wait.
  UntypedStream still_correlated(const StreamState& result, bool is_row_by_row) const;
  Expr as_subquery(const char* name, const Unary<Expr>& test) const;

  std::shared_ptr<const StreamState> state_;
  std::shared_ptr<const Correlation> correlation_;
  bool is_ordered_ = false;
};

/// Builds a subquery that may read the rows around it, which are those of the lambdas that are
/// running when this is made.
///
/// At first it leaves such reads as they are, which does where they are all in one `where`. If the
/// builder refuses them, call `use_domain` and build again. They are then the key of a grouping,
/// whose *domain* is the distinct values that they have.
class Subquery {
 public:
  Subquery();

  /// Every expression must pass through this. `reads_outside` is set if it does.
  Expr capture(const Expr& value, bool& reads_outside);
  /// If that has grown since `use_domain`, the result is void, and it must be called again.
  std::size_t captured() const { return captured_.size(); }
  void use_domain();
  bool has_domain() const { return domain_.has_value(); }

  /// The stream for each value of the domain, if there is one. `later` is as in `join`.
  UntypedStream in_domain(const UntypedStream& stream,
                          const UntypedStream::Unary<std::vector<Expr>>& later = {}) const;
  bool is_in_domain(const UntypedStream& stream) const;
  /// The result, ready for `is_empty` and the like.
  UntypedStream finish(const UntypedStream& stream) const;

 private:
  std::uint64_t first_row_;
  std::vector<Expr> captured_;
  std::optional<UntypedStream> domain_;
};

template <class>
using RowFor = Row;

/// Runs plain C++ over whole rows, as one opaque call that reads all their columns.
template <class... T, class Callable>
auto call_on_rows(const Callable& callable, const RowFor<T>&... rows) {
  using Result = std::decay_t<std::invoke_result_t<const Callable&, const T&...>>;
  static_assert(Scalar<Result>,
                "a function that takes plain rows must return a scalar; for several columns, take "
                "`auto` and return whilst::row<T>(…) of whilst::opaque(…) calls");
  std::vector<Expr> args;
  for (const Row* row : {&rows...}) {
    for (const Row::Item& item : *row) args.push_back(item.value);
  }
  const auto apply = [callable, widths = std::vector{rows.size()...}](
                         std::span<const Column> columns, std::size_t at, ColumnBuilder& result) {
    std::size_t next = 0;
    const auto take = [&] {
      const std::size_t width = widths[next++];
      return std::exchange(columns, columns.subspan(width)).first(width);
    };
    // Braces, so that the rows are taken in order.
    const std::tuple<T...> values{Codec<T>::get(take(), at)...};
    Codec<Result>::add(std::apply(callable, values), {&result, 1});
  };
  return Term<Result>(call_opaque(apply, type_of<Result>(), std::move(args)));
}

/// What a lambda gives for rows of the types `T`: traced if it can be, and opaque if not.
template <class... T, class Callable>
auto trace(const Callable& callable, const RowFor<T>&... rows) {
  if constexpr (std::invocable<const Callable&, Symbolic<T>...>) {
    auto result = callable(Codec<T>::symbolic(rows)...);
    if constexpr (Scalar<decltype(result)> && !kIsTerm<decltype(result)>) {
      return Term<Plain<decltype(result)>>(result);
    } else {
      return result;
    }
  } else {
    return call_on_rows<T...>(callable, rows...);
  }
}

template <class... T, class Predicate>
auto untyped_predicate(const Predicate& predicate) {
  return [&predicate](const RowFor<T>&... rows) -> Expr {
    auto result = trace<T...>(predicate, rows...);
    if constexpr (std::same_as<decltype(result), Expr>) {
      return result;
    } else {
      static_assert(OneOf<decltype(result), bool>, "a predicate must give a bool");
      return result.expr();
    }
  };
}

template <class Selector, class... T>
using Selected = ConcreteOf<decltype(trace<T...>(std::declval<const Selector&>(),
                                                 std::declval<RowFor<T>>()...))>::type;

template <class... T, class Selector>
auto untyped_selector(const Selector& selector) {
  return [&selector](const RowFor<T>&... rows) {
    return Codec<Selected<Selector, T...>>::untyped(trace<T...>(selector, rows...));
  };
}

/// The same for a key, which may also be a bare Expr.
template <class T, class Selector>
auto untyped_key(const Selector& selector) {
  return [&selector](const Row& row) {
    if constexpr (std::same_as<decltype(trace<T>(selector, row)), Expr>) {
      return keys(trace<T>(selector, row));
    } else {
      return untyped_selector<T>(selector)(row);
    }
  };
}

struct NoKey {
  Row operator()(const auto& /*row*/) const { return {}; }
};

/// Adds the option `order_by`, unless `order` is empty.
inline Row ordered_by(Row arguments, const Row& order) {
  for (const Row::Item& item : order) arguments.add("order_by", item.value);
  return arguments;
}

}  // namespace detail

}  // namespace whilst
