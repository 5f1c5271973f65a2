#pragma once

#include <whilst/stream.hpp>
#include <whilst/user_code.hpp>

namespace whilst {

/// A column in READONLY or REQUIRED. Without a side, it is of whichever sides have it.
struct ClauseColumn {
  ClauseColumn(std::string own_name, std::optional<std::size_t> own_side = {})
      : name(std::move(own_name)), side(own_side) {}
  ClauseColumn(const char* own_name) : name(own_name) {}

  std::string name;
  std::optional<std::size_t> side;
};

/// How a query uses a user-defined operator.
struct Clauses {
  /// The result's columns. One of Type::null has the type of the input's column of that name.
  Schema produce;
  /// These pass through unchanged, so a filter on them can run first. Each is a key, or a column of
  /// a side that is taken a row at a time.
  std::vector<ClauseColumn> read_only{};
  /// If it is set, the code sees only these, the read-only columns and the keys.
  std::optional<std::vector<ClauseColumn>> required{};
  Record arguments{};
};

/// A stream with its key, and what orders its rows among equal starts.
struct Side {
  template <class T, class Key = detail::NoKey, class Order = detail::NoKey>
  Side(const Stream<T>& events, Key own_key = {}, Order order = {})
      : stream(events.untyped()),
        key([=](const Row& row) { return detail::untyped_key<T>(own_key)(row); }),
        order_by([=](const Row& row) { return detail::untyped_key<T>(order)(row); }) {}

  detail::UntypedStream stream;
  std::function<Row(const Row&)> key;
  std::function<Row(const Row&)> order_by;
};

/// Each result has the lifetime of its row.
Stream<> process(const Side& input, const Processor& processor, const Clauses& clauses);
/// Each result has the lifetime of its span or window, as an aggregate's has.
Stream<> reduce(const Side& input, const Window& window, const Reducer& reducer,
                const Clauses& clauses);
/// Only the mode `full` takes more than two sides. A row with a null in its key meets no other.
Stream<> combine(const std::vector<Side>& sides, const Combiner& combiner, const Clauses& clauses);

}  // namespace whilst
