#pragma once

#include <cstdint>
#include <span>
#include <vector>
#include <whilst/column.hpp>

#include "engine/data/branchless.hpp"

namespace whilst {

/// Names an open event within one stream. Whoever opens events counts up from 1. The bits from
/// kLaneShift up are the lane, which a union uses to keep its inputs' ids apart.
using EventId = std::uint64_t;
inline constexpr EventId kWhole = 0;
inline constexpr unsigned kLaneShift = 50;
inline constexpr std::size_t kMaxLanes = std::size_t{1} << (64 - kLaneShift);

using Rows = std::span<const RowIndex>;

/// Events as they pass between operators. No lifetime is empty.
struct Batch {
  Array<Time> starts{};
  /// kForever while an event is open.
  Array<Time> ends{};
  /// kWhole where the end is known. Empty if that is so of every row.
  Array<EventId> ids{};
  /// Each row's position among the records that an input is admitting, so that a failed expression
  /// can name its line. Empty once the rows have waited anywhere.
  Array<RowIndex> records{};
  std::vector<Column> columns{};

  std::size_t size() const { return starts.size(); }
  bool empty() const { return starts.empty(); }
  /// Not counting the text of strings, which may be shared.
  std::size_t bytes() const { return size() * sizeof(Time) * (2 + columns.size()); }

  Batch slice(std::size_t first, std::size_t count) const;
  Batch gather(Rows rows) const;
  /// The same lifetimes with other values.
  Batch with_columns(std::vector<Column> values) const {
    return {starts, ends, ids, records, std::move(values)};
  }
};

/// The ends of open events. A close ends every row that bears its id, and an unknown id is ignored.
struct Closes {
  Array<EventId> ids{};
  Array<Time> ends{};

  std::size_t size() const { return ids.size(); }
  bool empty() const { return ids.empty(); }
};

class ClosesBuilder {
 public:
  void add(EventId id, Time end) {
    ids_.push_back(id);
    ends_.push_back(end);
  }
  /// Adds what `next(i)` gives for each `i` below `count`, unless its id is kWhole. There is no
  /// branch on that.
  template <class Next>
  void add_each(std::size_t count, Next next) {
    EventId* ids = ids_.prepare(count);
    Time* ends = ends_.prepare(count);
    std::size_t added = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const auto [id, end] = next(i);
      ids[added] = id;
      ends[added] = end;
      added += static_cast<std::size_t>(id != kWhole);
    }
    ids_.commit(added);
    ends_.commit(added);
  }
  std::size_t size() const { return ids_.size(); }
  /// Leaves the builder empty.
  Closes take() {
    if (ids_.empty()) return {};
    return {std::exchange(ids_, {}).share(), std::exchange(ends_, {}).share()};
  }

 private:
  Buffer<EventId> ids_;
  Buffer<Time> ends_;
};

/// Copies of some columns. It takes its types from the first that it is given.
class ColumnStore {
 public:
  void append(std::span<const Column> columns);
  void retain(Rows rows);

  /// Empty if nothing has been appended.
  Column share(std::size_t column) const {
    return columns_.empty() ? Column() : columns_[column].share();
  }
  std::vector<Column> share() const;
  std::size_t bytes() const;

 private:
  std::vector<ColumnBuilder> columns_;
};

/// Joins batches end to end, by copying.
class BatchBuilder {
 public:
  void append(const Batch& batch);

  std::size_t size() const { return starts_.size(); }
  std::size_t bytes() const;
  Batch share() const;

 private:
  Buffer<Time> starts_;
  Buffer<Time> ends_;
  Buffer<EventId> ids_;  // Empty until the first open event.
  ColumnStore columns_;
};

/// One after the other. Either may be empty.
Batch concatenate(const Batch& first, const Batch& second);

/// Whether its words alone compare as its values do.
inline bool has_plain_words(const Column& column) {
  return !holds_text(column.type()) && column.type() != Type::real && column.nulls().empty();
}

/// Times as a column of INT or TIMESTAMP, in which the infinite ones are null.
Column time_column(Type type, const Array<Time>& times);

/// Keeps only the items at `rows`, which ascend.
template <class T>
void retain(std::vector<T>& items, Rows rows) {
  if (rows.size() == items.size()) return;
  std::vector<T> kept;
  kept.reserve(rows.size());
  for (const RowIndex row : rows) kept.push_back(std::move(items[row]));
  items = std::move(kept);
}

/// The `member` of each of the structs.
template <class Struct, class T>
Array<T> array_of(const Buffer<Struct>& structs, T Struct::* member) {
  Buffer<T> values(structs.size());
  std::ranges::transform(structs, values.data(), member);
  return values.share();
}

std::vector<Column> gather(std::span<const Column> columns, Rows rows);
/// The columns of `to`, found by name and type among those of `from`. Where there is none, or it is
/// empty, each of the `rows` is null.
std::vector<Column> rearrange(std::span<const Column> columns, const Schema& from, const Schema& to,
                              std::size_t rows);
std::vector<Column> pick(std::span<const Column> columns, std::span<const std::size_t> positions);

/// The rows below `count` that pass `test`, found without a branch on its outcome.
template <class Test>
Buffer<RowIndex> rows_where(std::size_t count, Test test) {
  Buffer<RowIndex> rows;
  RowIndex* found = rows.prepare(count);
  std::size_t size = 0;
  for (RowIndex row = 0; row < count; ++row) {
    found[size] = row;
    size += static_cast<std::size_t>(test(row));
  }
  rows.commit(size);
  return rows;
}

inline Buffer<RowIndex> all_rows(std::size_t count) {
  return rows_where(count, [](RowIndex /*row*/) { return true; });
}

}  // namespace whilst
