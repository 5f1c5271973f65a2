#pragma once

#include <whilst/untyped_stream.hpp>

namespace whilst {

/// One item of a JSON array or object. `name` is its key, or its index from 0.
struct Element {
  std::optional<std::string> name;
  std::optional<Json> item;
};
WHILST_ROW(Element, name, item);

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

  /// A filter whose predicate may call window functions. A bound on a rank is a Top-N, which keeps
  /// only so many rows in order, and does not cut one whose rank changes within the bound.
  template <class Predicate>
  Stream qualify(const Predicate& predicate) const {
    return Stream(stream_.select([&](const Row& row) {
      return detail::Selection{.items = row,
                               .qualify = detail::untyped_predicate<T>(predicate)(row)};
    }));
  }

  /// The selector returns a term, a `whilst::row<U>(…)`, or a Row. With aggregates in it, this is
  /// `aggregate(snapshot(), selector)`.
  template <class Selector>
  auto select(const Selector& selector) const {
    return Stream<detail::Selected<Selector, T>>(stream_.select([&](const Row& row) {
      return detail::Selection{detail::untyped_selector<T>(selector)(row)};
    }));
  }

  /// One event for each pair that satisfies the predicate and overlaps, for the overlap. Equalities
  /// between the sides become hash keys.
  template <class U, class Predicate, class Selector>
  auto join(const Stream<U>& right, const Predicate& predicate, const Selector& selector) const {
    return Stream<detail::Selected<Selector, T, U>>(
        stream_.join(right.untyped(), detail::untyped_predicate<T, U>(predicate),
                     detail::untyped_selector<T, U>(selector)));
  }

  template <class U, class Selector>
  auto cross_join(const Stream<U>& right, const Selector& selector) const {
    return join(right, [](const auto& /*l*/, const auto& /*r*/) { return true; }, selector);
  }

  /// Each event with the latest right event that had started by its own start, among those that
  /// satisfy the predicate. It keeps its lifetime. An inequality between the sides takes the place
  /// of that between their starts.
  template <class U, class Predicate, class Selector>
  auto asof_join(const Stream<U>& right, const Predicate& predicate, const Selector& selector,
                 const AsOf& options = {}) const {
    return Stream<detail::Selected<Selector, T, U>>(
        stream_.asof_join(right.untyped(), detail::untyped_predicate<T, U>(predicate),
                          detail::untyped_selector<T, U>(selector), options));
  }

  /// One point for each pair that satisfies the predicate, and whose right event starts from
  /// `least` to `most` after the left one. It is at the later of the two starts.
  template <class U, class Predicate, class Selector>
  auto range_join(const Stream<U>& right, Length least, Length most, const Predicate& predicate,
                  const Selector& selector) const {
    const auto own = [](const Row& row) { return row.slice(0, row.size() - 1); };
    const auto matches = [&](const Row& l, const Row& r) {
      const Expr distance = r.at(r.size() - 1) - l.at(l.size() - 1);
      const auto length = [&](Length given) { return Value(distance.type(), given.ticks()); };
      return detail::untyped_predicate<T, U>(predicate)(own(l), own(r)) &&
             distance >= length(least) && distance <= length(most);
    };
    return Stream<detail::Selected<Selector, T, U>>(stream_.with_times(false).join(
        right.untyped().with_times(false), matches, [&](const Row& l, const Row& r) {
          return detail::untyped_selector<T, U>(selector)(own(l), own(r));
        }));
  }

  /// The left anti semi join: each maximal part of an event during which no right event that
  /// satisfies the predicate is live.
  template <class U, class Predicate>
  Stream anti_join(const Stream<U>& right, const Predicate& predicate) const {
    return cut_by(Cut::anti, right, predicate);
  }

  /// Each maximal part during which one is.
  template <class U, class Predicate>
  Stream semi_join(const Stream<U>& right, const Predicate& predicate) const {
    return cut_by(Cut::semi, right, predicate);
  }

  /// Each event, cut at the first matching right start after its own.
  template <class U, class Predicate>
  Stream clip_join(const Stream<U>& right, const Predicate& predicate) const {
    return cut_by(Cut::clip, right, predicate);
  }

  /// Each event, from its start to the first matching right start at or after it. With no match it
  /// lasts for `within`, or else forever, and the right's fields are null. A selector that reads
  /// those makes the event wait for its end. `order_by` chooses among equal right starts.
  template <class U, class Predicate, class Selector, class Order = detail::NoKey>
  auto until_join(const Stream<U>& right, const Predicate& predicate, const Selector& selector,
                  std::optional<Length> within = {}, const Order& order_by = {}) const {
    return Stream<detail::Selected<Selector, T, U>>(
        stream_.until_join(right.untyped(), detail::untyped_predicate<T, U>(predicate),
                           detail::untyped_selector<T, U>(selector),
                           within ? std::optional(detail::to_expr(*within)) : std::nullopt,
                           detail::untyped_key<U>(order_by)));
  }

  /// `selector(later, earlier)` for each two events that share a key and overlap, for the overlap.
  template <class Key, class Selector, class Order = detail::NoKey>
  auto pairs(const Key& key, const Selector& selector, const Order& order_by = {}) const {
    return Stream<detail::Selected<Selector, T, T>>(
        stream_.pairs(detail::untyped_key<T>(key), detail::untyped_key<T>(order_by),
                      detail::untyped_selector<T, T>(selector)));
  }

  /// `selector(row, element)` for each Element of the JSON that `json(row)` gives.
  template <class JsonOf, class Selector>
  auto explode(const JsonOf& json, const Selector& selector) const {
    return exploded(json, selector, false);
  }
  /// The same, but a row that has none gives one result, with an Element of nulls.
  template <class JsonOf, class Selector>
  auto outer_explode(const JsonOf& json, const Selector& selector) const {
    return exploded(json, selector, true);
  }

  Stream union_all(const Stream& other) const { return Stream(stream_.union_all(other.stream_)); }

  /// MATCH_RECOGNIZE. `describe` returns a `pattern::Match`, and the selector has the measures.
  template <class Describe, class Selector>
  auto match(const Describe& describe, const Selector& selector) const {
    return Stream<detail::Selected<Selector, T>>(
        stream_.match([&](const Row& row) { return detail::trace<T>(describe, row); },
                      detail::untyped_selector<T>(selector)));
  }

  /// As in SQL, at every instant. Results are merged as by `distinct`, or with ALL by `stitch`.
  Stream except(const Stream& other) const { return Stream(stream_.except(other.stream_, false)); }
  Stream except_all(const Stream& other) const {
    return Stream(stream_.except(other.stream_, true));
  }
  Stream intersect(const Stream& other) const {
    return Stream(stream_.intersect(other.stream_, false));
  }
  Stream intersect_all(const Stream& other) const {
    return Stream(stream_.intersect(other.stream_, true));
  }

  /// A table function of SQL, by its name. Arguments with no name go by position.
  Stream apply(std::string_view name, const Row& arguments = {}) const {
    return Stream(stream_.apply(name, [&](const Row& /*row*/) { return arguments; }));
  }

  /// `[s + length, e + length)`. Only here may a length be negative.
  Stream shift(Length length) const { return apply("shift", detail::lengths(length)); }
  /// `[s, s + length)`
  Stream lasting(Length length) const { return apply("lasting", detail::lengths(length)); }
  /// The same with a length that is computed from each row.
  template <class Selector>
    requires(!std::convertible_to<Selector, Length>)
  Stream lasting(const Selector& length) const {
    return apply_with("lasting", length, detail::NoKey());
  }
  /// `[s, e + length)`
  Stream extend(Length length) const { return apply("extend", detail::lengths(length)); }
  /// `[s + length, e)`: it has held for that long.
  Stream sustained(Length length) const { return apply("sustained", detail::lengths(length)); }
  /// The part of each event during which its key has been live for that long, without a gap.
  template <class Key>
  Stream sustained(Length length, const Key& key) const {
    return Stream(stream_.apply("sustained", [&](const Row& row) {
      Row arguments = detail::lengths(length);
      for (const Row::Item& item : detail::untyped_key<T>(key)(row)) arguments.add("", item.value);
      if (arguments.size() == 1) arguments.add("", true);
      return arguments;
    }));
  }
  Stream forever() const { return apply("forever"); }
  Stream at_start() const { return apply("at_start"); }
  Stream at_end() const { return apply("at_end"); }

  /// Pieces, cut at the bounds of the `tumble` with the same arguments.
  Stream chop(Length size, Length offset = 0) const {
    return apply("chop", detail::lengths(size, offset));
  }
  Stream chop(std::string_view unit, std::string_view time_zone = "UTC", Length offset = 0) const {
    return apply("chop", detail::calendar(unit, time_zone, offset));
  }

  /// Each event lasts until the next start with the same key. Among equal starts the last wins.
  /// A key is a term, or `whilst::keys(…)` of several.
  template <class Key = detail::NoKey, class Order = detail::NoKey>
  Stream latest(const Key& key = {}, const Order& order_by = {}) const {
    return apply_with("latest", key, order_by);
  }

  /// The same, but for at most `within`, after which the key is forgotten.
  template <class Key = detail::NoKey, class Order = detail::NoKey>
  Stream latest_within(Length within, const Key& key = {}, const Order& order_by = {}) const {
    return apply_with("latest", key, order_by, {{"within", detail::to_expr(within)}});
  }

  /// For each distinct row, the maximal intervals during which a copy is live.
  Stream distinct() const { return apply("distinct"); }
  /// The same for each n, while at least n copies are.
  Stream stitch() const { return apply("stitch"); }

  /// One event for each key and window. The selector may read the key's terms, and aggregates such
  /// as `count()` and `sum(row.x)`. `order_by` orders equal starts for `last_n`.
  template <class Key, class Selector, class Order = detail::NoKey>
  auto aggregate(const Window& window, const Key& key, const Selector& selector,
                 const Order& order_by = {}) const {
    return Stream<detail::Selected<Selector, T>>(stream_.select([&](const Row& row) {
      detail::Selection selection{detail::untyped_selector<T>(selector)(row)};
      for (const Row::Item& item : detail::untyped_key<T>(key)(row))
        selection.keys.push_back(item.value);
      selection.window = {
          window.name, detail::ordered_by(window.arguments, detail::untyped_key<T>(order_by)(row))};
      return selection;
    }));
  }

  template <class Selector>
  auto aggregate(const Window& window, const Selector& selector) const {
    return aggregate(window, detail::NoKey(), selector);
  }

  /// As if `body(group)` ran on the events of each key apart, a null key being one. It is called
  /// once, and its operators all gain the key. `body(group, key)` also gets the symbolic key, which
  /// the lambdas inside may read.
  template <class Key, class Body>
  auto group_apply(const Key& key, const Body& body) const {
    const auto call_body = [&](const detail::UntypedStream& group, const Row& symbols) {
      if constexpr (std::invocable<const Body&, Stream>) {
        return body(Stream(group));
      } else if constexpr (std::same_as<decltype(detail::trace<T>(key, symbols)), Expr>) {
        return body(Stream(group), symbols.at(0));
      } else {
        return body(Stream(group), detail::Codec<detail::Selected<Key, T>>::symbolic(symbols));
      }
    };
    using Result = decltype(call_body(stream_, Row()));
    return Result(stream_.group_apply(detail::untyped_key<T>(key),
                                      [&](const detail::UntypedStream& group, const Row& symbols) {
                                        return call_body(group, symbols).untyped();
                                      }));
  }

  /// For an output: once the inputs end, all its events or the first `limit`. The selector returns
  /// `ascending(term)`, `descending(term)`, or a vector of those. Ties go by start, end and
  /// columns.
  template <class Selector>
  Stream order_by(const Selector& selector, std::optional<std::size_t> limit = {}) const {
    const auto keys_of = [&](const Row& row) {
      return std::vector<SortKey>{selector(detail::Codec<T>::symbolic(row))};
    };
    return Stream(stream_.order_by(keys_of, limit));
  }

  Stream limit(std::size_t count) const {
    return order_by([](const auto& /*row*/) { return std::vector<SortKey>(); }, count);
  }

  /// True while no event is live. This stream's own `where` may read the row of the lambda that
  /// asks. As a conjunct of a `where`, it or its negation is an anti or semi join:
  ///
  ///     left.where([&](auto l) { return right.where([&](auto r) { return l == r; }).is_empty(); })
  auto is_empty() const {
    using Result = std::conditional_t<std::same_as<T, Record>, Expr, Term<bool>>;
    return Result(stream_.is_empty());
  }

  /// The first column of the one event that is live, or null. Where there are more, the row that
  /// asks is a bad record. A `where` of this stream may equate its values with that row's.
  template <class Result>
  Term<std::optional<Result>> only_value() const {
    return Term<std::optional<Result>>(cast(stream_.only_value(), detail::type_of<Result>()));
  }

 private:
  using Cut = detail::UntypedStream::Cut;

  template <class U, class Predicate>
  Stream cut_by(Cut cut, const Stream<U>& right, const Predicate& predicate) const {
    return Stream(stream_.cut_by(cut, right.untyped(), detail::untyped_predicate<T, U>(predicate)));
  }

  template <class JsonOf, class Selector>
  auto exploded(const JsonOf& json, const Selector& selector, bool keeps_row) const {
    return Stream<detail::Selected<Selector, T, Element>>(
        stream_.explode(detail::untyped_key<T>(json), keeps_row).select([&](const Row& row) {
          const std::size_t width = schema().size();
          return detail::Selection{detail::untyped_selector<T, Element>(selector)(
              row.slice(0, width), row.slice(width, 2))};
        }));
  }

  template <class Selector, class Order>
  Stream apply_with(std::string_view name, const Selector& selector, const Order& order_by,
                    const Row& options = {}) const {
    return Stream(stream_.apply(name, [&](const Row& row) {
      Row arguments = options;
      for (const Row::Item& item : detail::untyped_key<T>(selector)(row))
        arguments.add("", item.value);
      return detail::ordered_by(arguments, detail::untyped_key<T>(order_by)(row));
    }));
  }

  detail::UntypedStream stream_;
};

/// A table of the given rows, whose values have the schema's types.
Stream<> values(Schema schema, const std::vector<Record>& rows);

template <class T>
Stream<T> values(const std::vector<T>& rows) {
  std::vector<ColumnBuilder> builders;
  for (const Field& field : detail::Codec<T>::schema()) builders.emplace_back(field.type);
  for (const T& row : rows) detail::Codec<T>::add(row, builders);
  std::vector<Record> records(rows.size());
  for (const ColumnBuilder& builder : builders) {
    const Column column = builder.share();
    for (std::size_t i = 0; i < records.size(); ++i) records[i].push_back(column.value(i));
  }
  return Stream<T>(values(detail::Codec<T>::schema(), records).untyped());
}

}  // namespace whilst
