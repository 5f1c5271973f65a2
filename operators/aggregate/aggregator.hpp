#pragma once

#include "engine/plan/plan_node.hpp"
#include "operators/aggregate/accumulator.hpp"
#include "operators/common/keyed_rows.hpp"

namespace whilst {

/// One aggregate of a query.
struct AggregateCall {
  std::shared_ptr<const AggregateFunction> function;
  Type result;
  std::vector<std::size_t> columns{};
  Value constant{};

  bool can_overflow() const { return function->overflows && result != Type::real; }
};

/// As in "sum(x)".
std::string describe(const AggregateCall& call, const Schema& input);
/// Tells it from the others that have the same description.
std::string signature(const AggregateCall& call);

/// What a window's operator does with the columns of its input.
struct AggregateLayout {
  /// It stores the aggregates' arguments.
  KeyedRows::Layout rows;
  Schema stored;
  /// Their columns count through the stored ones.
  std::vector<AggregateCall> calls;
  /// Whether it has no key and gives one result in all, even if no row comes.
  bool always_answers = false;
};

/// The half of an aggregating operator that is the same for every window. The window notes what
/// happens to which group, and this runs the aggregates through that and sends the results.
class Aggregator {
 public:
  struct Lifetime {
    Time start;
    Time end;
  };

  /// Notes up to `count` changes, with no branch. They count when this goes.
  class Notes;

  /// `retracts` says whether any change will have a negative weight.
  Aggregator(const AggregateLayout& layout, bool retracts, OperatorContext context);

  void note(Group group, RowIndex row, std::int16_t weight) {
    changes_.push_back({group, row, false, false, weight});
  }

  /// Notes that each row of a batch joins its group, and returns those changes.
  std::span<GroupChange> note_rows(Rows groups) {
    const std::span changes(changes_.extend(groups.size()), groups.size());
    for (RowIndex row = 0; row < groups.size(); ++row)
      changes[row] = {groups[row], row, false, false, 1};
    return changes;
  }

  /// Has one of those first take a result and clear its group. Call it in their order.
  void restart_before(GroupChange& change, Lifetime result) {
    change.emits = change.clears = true;
    results_.push_back({result.start, result.end, change.group});
  }

  /// Takes a result of the group as it stands.
  void emit(Group group, Lifetime result, bool then_clear = false) {
    changes_.push_back({group, 0, true, then_clear, 0});
    results_.push_back({result.start, result.end, group});
  }
  /// The same as an open event. Between two `send`s, either all results are open or none is.
  void announce(Group group, Time start, EventId id) {
    emit(group, {start, kForever});
    ids_.push_back(id);
  }

  /// Each row joins its group at once, which costs less than noting it. Nothing may be unsent.
  void add_rows(Rows groups, const KeyTable& keys, std::span<const Column> stored);

  std::size_t unsent() const { return changes_.size(); }

  /// `stored` are the columns of the rows that were noted. If it was only `emit`, there may be
  /// none.
  void send(const KeyTable& keys, std::span<const Column> stored, Output& out);

  /// Sends the one result of a key of no columns, which has had no row.
  void send_empty(Output& out);

  /// Keeps only `groups`, which ascend, and numbers them from 0. Nothing may be unsent.
  void retain(Rows groups);

  std::size_t bytes() const;

  /// Adds to the table that has `groups`. Nothing may be unsent.
  void save_groups(Rows groups, SavedTable& table) const;
  void restore_groups(const SavedTable& table);
  /// What belongs to no group. It is all that a window needs which notes its rows again.
  void save(SavedState& state) const;
  void restore(const SavedState& state);

 private:
  struct Result {
    Time start;
    Time end;
    Group group;
  };

  std::vector<AggregateCall> calls_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  std::vector<Column> null_row_;
  OperatorContext context_;
  Buffer<GroupChange> changes_;
  Buffer<Result> results_;
  Buffer<EventId> ids_;
};

class Aggregator::Notes {
 public:
  Notes(Aggregator& aggregator, std::size_t count)
      : changes_(aggregator.changes_, count), results_(aggregator.results_, count) {}

  /// `result` matters only if the change emits.
  void add(GroupChange change, Lifetime result) {
    changes_.add_if(true, change);
    results_.add_if(change.emits, {result.start, result.end, change.group});
  }

 private:
  BranchlessAppender<GroupChange> changes_;
  BranchlessAppender<Result> results_;
};

}  // namespace whilst
