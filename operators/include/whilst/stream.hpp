#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>
#include <whilst/row.hpp>

namespace whilst {

class PlanNode;

namespace detail {

struct Correlation;

/// The builder without its types. Stream documents the operations.
class UntypedStream {
 public:
  template <class Result>
  using Unary = std::function<Result(const Row&)>;
  template <class Result>
  using Binary = std::function<Result(const Row&, const Row&)>;

  explicit UntypedStream(std::shared_ptr<const PlanNode> node) : node_(std::move(node)) {}

  const Schema& schema() const;
  TimeKind time_kind() const;
  /// Throws QueryError if a `where` has read an enclosing lambda's row.
  const std::shared_ptr<const PlanNode>& node() const;

  UntypedStream where(const Unary<Expr>& predicate) const;
  UntypedStream select(const Unary<Row>& selector) const;
  UntypedStream join(const UntypedStream& right, const Binary<Expr>& predicate,
                     const Binary<Row>& selector) const;
  UntypedStream anti_join(const UntypedStream& right, const Binary<Expr>& predicate) const;
  UntypedStream union_all(const UntypedStream& other) const;
  Expr is_empty() const;

 private:
  std::shared_ptr<const PlanNode> node_;
  std::shared_ptr<const Correlation> correlation_;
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
using Selected = typename ConcreteOf<decltype(trace<T...>(std::declval<const Selector&>(),
                                                          std::declval<RowFor<T>>()...))>::type;

template <class... T, class Selector>
auto untyped_selector(const Selector& selector) {
  return [&selector](const RowFor<T>&... rows) {
    return Codec<Selected<Selector, T...>>::untyped(trace<T...>(selector, rows...));
  };
}

}  // namespace detail

/// A bag of events with rows of type `T`, as a description: nothing runs until a Runtime does.
/// Streams are immutable and cheap to copy, and one that is used twice is computed once.
///
/// A lambda that takes `auto` runs once, at once, on a Symbolic row, and returns an expression. One
/// that takes a plain `const T&` is opaque, and runs for every event. In a predicate, null is
/// false.
template <class T = Record>
class Stream {
 public:
  explicit Stream(detail::UntypedStream stream) : stream_(std::move(stream)) {}

  const Schema& schema() const { return stream_.schema(); }
  TimeKind time_kind() const { return stream_.time_kind(); }
  const detail::UntypedStream& untyped() const { return stream_; }

  /// The same stream with another row type, which must have the same columns.
  template <class U>
  Stream<U> as() const {
    detail::Codec<U>::check(schema(), "the stream");
    return Stream<U>(stream_);
  }

  template <class Predicate>
  Stream where(const Predicate& predicate) const {
    return Stream(stream_.where(detail::untyped_predicate<T>(predicate)));
  }

  /// The selector returns a term, a `whilst::row<U>(…)`, or a Row.
  template <class Selector>
  auto select(const Selector& selector) const {
    return Stream<detail::Selected<Selector, T>>(
        stream_.select(detail::untyped_selector<T>(selector)));
  }

  /// One event for each pair that satisfies the predicate and overlaps, for the overlap. Equalities
  /// between the sides become hash keys.
  template <class U, class Predicate, class Selector>
  auto join(const Stream<U>& right, const Predicate& predicate, const Selector& selector) const {
    return Stream<detail::Selected<Selector, T, U>>(
        stream_.join(right.untyped(), detail::untyped_predicate<T, U>(predicate),
                     detail::untyped_selector<T, U>(selector)));
  }

  /// The left anti semi join: each maximal part of an event during which no right event that
  /// satisfies the predicate is live.
  template <class U, class Predicate>
  Stream anti_join(const Stream<U>& right, const Predicate& predicate) const {
    return Stream(stream_.anti_join(right.untyped(), detail::untyped_predicate<T, U>(predicate)));
  }

  Stream union_all(const Stream& other) const { return Stream(stream_.union_all(other.stream_)); }

  /// True while no event is live. It may only be a conjunct of a `where`, which it turns into an
  /// anti join, and this stream's own `where` may then read that one's row:
  ///
  ///     left.where([&](auto l) { return right.where([&](auto r) { return l == r; }).is_empty(); })
  auto is_empty() const {
    using Result = std::conditional_t<std::same_as<T, Record>, Expr, Term<bool>>;
    return Result(stream_.is_empty());
  }

 private:
  detail::UntypedStream stream_;
};

}  // namespace whilst
