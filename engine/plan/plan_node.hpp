#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include <whilst/plan.hpp>

#include "engine/exec/operator.hpp"
#include "engine/exec/operator_context.hpp"
#include "engine/expr/evaluate.hpp"
#include "engine/plan/lookback.hpp"
#include "engine/state/spilling_sort.hpp"

namespace whilst {

/// What a node asks of an input.
struct Needs {
  Order order = Order::none;
  Distribution distribution{};
  /// The columns that are to order events with equal starts.
  std::vector<std::size_t> ties{};

  /// In order of start, with equal keys together. With no key, all the rows are.
  static Needs by_start(std::vector<std::size_t> key, std::vector<std::size_t> ties = {});
};

/// Whether several operators can share a node's keys, each on a thread of its own.
enum class Partitioning : std::uint8_t {
  needless,  ///< It keeps nothing by key.
  by_key,    ///< Its operator is a SteppedOperator, all of whose saved tables have keys.
  no_key,
  user_code,
  unable,
};

/// The work of a node that takes each row by itself and keeps nothing, so that any thread may do
/// it.
enum class RowWork : std::uint8_t {
  none,  ///< It is no such node.
  picks_columns,
  light,
  heavy,
  sets_ends,  ///< It changes closes too, though no start or CTI.
};

/// That of computing the expression.
RowWork row_work_of(const Expr& expr);

class PlanNode;
using NodePtr = std::shared_ptr<const PlanNode>;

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

  /// What sort of node it is, and what tells it from others of that kind, in any process. Stored
  /// state goes by these two, so their wording must not change.
  virtual std::string_view kind() const = 0;
  virtual std::string meaning() const { return {}; }
  /// What else its identity goes by, that has no place in a message.
  virtual std::string unshown_meaning() const { return {}; }
  /// Its particulars, for `explain`. Override this to word them otherwise.
  virtual std::string detail() const { return meaning(); }
  /// Two nodes of one kind with the same inputs, schema and signature give the same stream.
  virtual std::string signature() const { return meaning(); }
  /// Of what its operator saves. Raise it when that changes: `restore` finds the saved one under
  /// the name "version", unless that is 1.
  virtual std::uint64_t state_version() const { return 1; }
  /// The nodes whose work it does, if the optimizer has put it in their place.
  virtual std::vector<const PlanNode*> stands_for() const { return {}; }
  /// Whether it gives just the events of its input, whatever their values become.
  virtual bool keeps_events() const { return false; }
  /// For such a node: the input's column that this one repeats, or kDropped.
  virtual std::size_t copied_from(std::size_t /*column*/) const { return kDropped; }
  /// Set if all that it does is to keep the events for which this is true.
  virtual std::optional<Expr> kept_where() const { return std::nullopt; }
  /// Whether it gives its input's events and columns, and then their starts.
  virtual bool adds_start() const { return false; }

  /// Which stream it reads, of an input that gives several.
  virtual std::optional<std::size_t> branch() const { return std::nullopt; }
  virtual Needs needs(Port /*port*/) const { return {}; }
  /// Whether its inputs have to be eager, given whether its own stream has to.
  virtual bool needs_eager_inputs(bool /*is_eager*/) const { return true; }
  virtual Properties gives(std::span<const Properties> inputs) const = 0;
  /// Whether it holds results back until its inputs' CTIs pass them.
  virtual bool waits_for_ctis() const { return false; }
  /// Whether it gives nothing until its inputs have ended.
  virtual bool waits_for_the_end() const { return false; }
  /// Whether it needs a share of the memory that there is for sorting.
  virtual bool sorts() const { return false; }
  virtual Partitioning partitioning() const { return Partitioning::needless; }
  /// Whether its operator holds back its CTI for some keys' sake, so that partitions differ in it.
  virtual bool has_cti_by_key() const { return false; }
  virtual RowWork row_work() const { return RowWork::none; }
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
  /// When the events of an input were live, if they can bear on the node's results in `span`.
  virtual Span reach(Port port, Span span) const;
  /// Whether it may give more for want of events at that port.
  virtual bool reacts_to_absence(Port /*port*/, const Properties& /*input*/) const { return false; }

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

/// Nothing if the node is partitioned when there are several threads.
std::optional<std::string_view> why_not_partitioned(const PlanNode& node);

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
