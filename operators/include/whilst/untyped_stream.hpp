#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>
#include <whilst/aggregates.hpp>
#include <whilst/row.hpp>

namespace whilst {

/// One key of `Stream::order_by`.
struct SortKey {
  Expr value;
  bool descending = false;
  /// By default a null counts as the greatest value.
  std::optional<bool> nulls_first{};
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
};

bool is_aggregation(const Selection& selection);

/// A mistake in one item of a selection. Its HAVING counts as one more, and its window as the next.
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
  UntypedStream join(const UntypedStream& right, const Binary<Expr>& predicate,
                     const Binary<Row>& selector) const;
  UntypedStream cut_by(Cut cut, const UntypedStream& right, const Binary<Expr>& predicate) const;
  UntypedStream until_join(const UntypedStream& right, const Binary<Expr>& predicate,
                           const Binary<Row>& selector, const std::optional<Expr>& within,
                           const Unary<Row>& order_by) const;
  UntypedStream pairs(const Unary<Row>& key, const Unary<Row>& order_by,
                      const Binary<Row>& selector) const;
  /// Adds the columns of an Element.
  UntypedStream explode(const Unary<Row>& json, bool keeps_row) const;
  UntypedStream union_all(const UntypedStream& other) const;
  UntypedStream apply(std::string_view name, const Unary<Row>& arguments) const;
  UntypedStream group_apply(const Unary<Row>& key_selector, const GroupBody& body) const;
  UntypedStream order_by(const Unary<std::vector<SortKey>>& selector,
                         std::optional<std::size_t> limit) const;
  Expr is_empty() const;

 private:
  std::shared_ptr<const StreamState> state_;
  std::shared_ptr<const Correlation> correlation_;
  bool is_ordered_ = false;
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
