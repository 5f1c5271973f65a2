#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include <whilst/plan.hpp>

#include "engine/exec/operator.hpp"
#include "engine/expr/evaluate.hpp"
#include "engine/state/spilling_sort.hpp"

namespace whilst {

inline constexpr std::size_t kDropped = SIZE_MAX;

enum class Order : std::uint8_t {
  none,
  /// Events come in order of start. Closes keep no order, and may overtake their events.
  by_start,
};

/// How a stream's rows are, or must be, spread if the graph is partitioned.
struct Distribution {
  enum class Kind : std::uint8_t { any, by_key, single };

  Kind kind = Kind::any;
  /// For `by_key`: rows that are equal in these columns are together.
  std::vector<std::size_t> key{};

  /// The same once column `c` has moved to `positions[c]`, or been dropped.
  Distribution moved(std::span<const std::size_t> positions) const;
  bool operator==(const Distribution&) const = default;
};

/// What is known of a stream's lifetimes before it runs.
enum class Lifetimes : std::uint8_t {
  unknown,
  points,
  windows,
  spans,     ///< Those of an aggregate with no window.
  by_value,  ///< Merged, but cut wherever an aggregate's value changes.
  endless,
  some_endless,
};

/// For each column of a schema, whether it is in the set.
using ColumnSet = std::vector<bool>;

struct Properties {
  Order order = Order::none;
  Distribution distribution{};
  /// The lanes that the stream's event ids may be in.
  std::size_t lanes = 1;
  Lifetimes lifetimes = Lifetimes::unknown;
  /// Whether the lifetimes come from windows that overlap.
  bool has_overlapping_windows = false;
  /// The columns that are computed from an aggregate's value. It may be shorter than the schema.
  ColumnSet aggregated{};
  /// Those of each stream, where a node gives several.
  std::vector<Properties> branches{};

  bool is_aggregated(std::size_t column) const {
    return column < aggregated.size() && aggregated[column];
  }
  bool is_cut_by_aggregate() const {
    return lifetimes >= Lifetimes::windows && lifetimes <= Lifetimes::by_value;
  }
  bool has_endless_events() const { return lifetimes >= Lifetimes::endless; }
};

struct OperatorContext {
  std::size_t batch_size;
  TimeKind time_kind;
  std::vector<Properties> inputs{};
  /// Whether a live input that feeds it may never send a CTI.
  bool lacks_ctis = false;
  /// May be empty.
  std::function<void(const Reject&)> on_reject{};
  /// Takes the rows of a batch that the operator leaves out because an expression failed on them,
  /// each once. It throws if the query is to stop.
  std::function<void(const Batch&, const Faults&)> report_faults{};
  /// Only for the operator of a node that `sorts`.
  SortSpace sort_space{};
  /// The keys that it will be given.
  Partition partition{};
  /// Whether its results have to be eager, as `Output` defines that. They always may be.
  bool is_eager = true;
  /// Whether the run may go on with another plan.
  bool is_reloadable = false;

  /// Of its first input.
  bool can_events_end() const {
    return time_kind != TimeKind::timeless && inputs[0].lifetimes != Lifetimes::endless;
  }
};

}  // namespace whilst
