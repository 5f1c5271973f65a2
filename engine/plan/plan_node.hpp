#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include <whilst/plan.hpp>

#include "engine/expr/evaluate.hpp"
#include "engine/graph/operator.hpp"
#include "engine/plan/lookback.hpp"
#include "engine/state/spilling_sort.hpp"

namespace whilst {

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

/// What a node asks of an input.
struct Needs {
  Order order = Order::none;
  Distribution distribution{};
  /// The columns that are to order events with equal starts.
  std::vector<std::size_t> ties{};

  /// In order of start, with equal keys together. With no key, all the rows are.
  static Needs by_start(std::vector<std::size_t> key, std::vector<std::size_t> ties = {});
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
  /// For the operator of a node that `sorts`.
  SortSpace sort_space{};
  /// The keys that it will be given.
  Partition partition{};
  /// Whether its results have to be prompt, as `Output` defines that. They always may be.
  bool is_prompt = true;
};

/// Whether several operators can share a node's keys, each on a thread of its own.
enum class Partitioning : std::uint8_t {
  needless,  ///< It keeps nothing by key.
  by_key,    ///< Its operator is a SteppedOperator, all of whose saved tables have keys.
  no_key,
  user_code,
  unable,
};

class PlanNode;
using NodePtr = std::shared_ptr<const PlanNode>;

inline constexpr std::size_t kDropped = SIZE_MAX;

/// The replacement of a node, perhaps with fewer columns. Those that are left keep their order.
struct Rebuilt {
  NodePtr node;
  /// For each column of the old node, its position in the new one, or kDropped.
  std::vector<std::size_t> positions;
};

/// One step of a query, as immutable data. A node may feed any number of others.
class PlanNode {
 public:
  /// `own_kind` is the kind of time of a source, or of the lengths that the node was given. Throws
  /// QueryError if the inputs mix kinds of time, or the plan grows too deep.
  PlanNode(Schema schema, std::vector<NodePtr> inputs, TimeKind own_kind = TimeKind::timeless);
  PlanNode(const PlanNode&) = delete;
  PlanNode& operator=(const PlanNode&) = delete;
  virtual ~PlanNode() = default;

  const Schema& schema() const { return schema_; }
  const std::vector<NodePtr>& inputs() const { return inputs_; }
  TimeKind time_kind() const { return time_kind_; }

  template <class Node>
  const Node* as() const {
    return dynamic_cast<const Node*>(this);
  }

  /// For `explain`: what sort of node it is, and its particulars.
  virtual std::string_view kind() const = 0;
  virtual std::string detail() const { return {}; }
  /// Two nodes of one kind with the same inputs, schema and signature give the same stream.
  virtual std::string signature() const { return detail(); }
  /// What tells it from any other of its kind, in any process. Checkpoints hold it, so its wording
  /// must not change.
  virtual std::string meaning() const { return detail(); }

  /// Which stream it reads, of an input that gives several.
  virtual std::optional<std::size_t> branch() const { return std::nullopt; }
  virtual Needs needs(Port /*port*/) const { return {}; }
  /// Whether its inputs have to be prompt, given whether its own stream has to.
  virtual bool needs_prompt_inputs(bool /*is_prompt*/) const { return true; }
  virtual Properties gives(std::span<const Properties> inputs) const = 0;
  /// Whether it holds results back until its inputs' CTIs pass them.
  virtual bool waits_for_ctis() const { return false; }
  /// Whether it gives nothing until its inputs have ended.
  virtual bool waits_for_the_end() const { return false; }
  /// Whether it needs a share of the memory that there is for sorting.
  virtual bool sorts() const { return false; }
  virtual Partitioning partitioning() const { return Partitioning::needless; }
  /// Whether one of its own expressions can fail.
  virtual bool can_fail() const { return false; }
  /// Whether the same input gives the same rows again, and computing them has no effects.
  virtual bool is_repeatable() const { return true; }
  /// Whether it calls a user's operator or aggregate.
  virtual bool runs_user_code() const { return false; }
  /// Why its state may have grown large, and what to do. Empty if it has nothing special to say.
  virtual std::string_view memory_advice() const { return {}; }

  /// The column of the first input that a filter on `column` could read instead, ahead of the node,
  /// with the same result. kDropped if there is none.
  virtual std::size_t filterable_as(std::size_t /*column*/) const { return kDropped; }
  /// What is likely to be a mistake, given such inputs.
  virtual std::optional<Warning> warning(std::span<const Properties> /*inputs*/) const {
    return std::nullopt;
  }

  /// For a node with one input. The default suits one that leaves lifetimes as they are.
  virtual Lookback lookback() const { return {}; }

  /// What takes its place in a live run with this kind of time. Null if it stays.
  virtual NodePtr when_live(TimeKind /*kind*/) const { return nullptr; }

  /// The columns of each input that it needs in order to give `wanted`.
  virtual std::vector<ColumnSet> reads(const ColumnSet& wanted) const = 0;
  /// A copy that gives at least `wanted`, over inputs that give at least `reads(wanted)`.
  virtual Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const = 0;
  /// A copy over other inputs that have the same columns.
  NodePtr with_inputs(std::span<const NodePtr> inputs) const;

  virtual std::unique_ptr<Operator> make_operator(const OperatorContext& context) const = 0;

 protected:
  /// For a node whose stream does not have its inputs' times.
  void set_time_kind(TimeKind kind) { time_kind_ = kind; }

 private:
  Schema schema_;
  std::vector<NodePtr> inputs_;
  TimeKind time_kind_ = TimeKind::timeless;
  std::size_t depth_ = 1;
};

/// The kind of a stream or query that is fed by all the nodes. Throws QueryError if they conflict.
TimeKind common_time_kind(std::span<const NodePtr> nodes);

/// The positions that are in the set, ascending.
std::vector<std::size_t> members(const ColumnSet& set);
/// Where each column goes if only those in the set are kept.
std::vector<std::size_t> packed_positions(const ColumnSet& set);
Schema pick(const Schema& schema, std::span<const std::size_t> positions);
/// `positions[c]` for each `c` of the columns.
std::vector<std::size_t> moved(std::span<const std::size_t> columns,
                               std::span<const std::size_t> positions);
void mark(std::span<const std::size_t> columns, ColumnSet& set);
/// For `explain`: `intro` and the columns' names, or nothing if there are none.
std::string column_list(std::string_view intro, const Schema& schema,
                        std::span<const std::size_t> columns);

}  // namespace whilst
