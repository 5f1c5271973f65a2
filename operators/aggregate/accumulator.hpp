#pragma once

#include <functional>
#include <memory>

#include "engine/data/lookahead.hpp"
#include "engine/expr/evaluate.hpp"
#include "engine/state/key_table.hpp"
#include "operators/common/arguments.hpp"

namespace whilst {

/// One thing that happens to a group's aggregates. Its parts take effect in the order below.
struct GroupChange {
  Group group;
  /// Some row of the columns, even where the weight is 0.
  RowIndex row;
  /// Whether a result is taken.
  bool emits;
  /// Whether the group then forgets all its rows.
  bool clears;
  /// 1 if the row joins the group, -1 if it leaves, and otherwise 0.
  std::int16_t weight;
};

/// What a window has worked out for a batch, and every aggregate then runs through.
struct Changes {
  std::span<const GroupChange> list;
  /// How many of them emit.
  std::size_t results;
  /// More than any of their groups.
  std::size_t groups;
};

/// The state of one aggregate, for every group. Its results depend only on which values a group
/// holds, never on the order in which they came or on those that have left.
class Accumulator {
 public:
  Accumulator() = default;
  Accumulator(const Accumulator&) = delete;
  Accumulator& operator=(const Accumulator&) = delete;
  virtual ~Accumulator() = default;

  /// Returns a value for each change that emits. Any that cannot be given are added to `faults`.
  virtual Column run(const Changes& changes, std::span<const Column> arguments, Faults& faults) = 0;
  /// Each row joins its group, which is below `all_groups`. By default this is done by `run`.
  virtual void add_rows(Rows groups, std::size_t all_groups, std::span<const Column> arguments);

  /// Keeps only `groups`, which ascend, and numbers them from 0. The others hold no rows.
  virtual void retain(Rows groups) = 0;

  virtual std::size_t bytes() const = 0;

  /// A string for each of the groups.
  virtual Column save(Rows groups) const = 0;
  /// They become the groups from 0 on.
  virtual void restore(const Column& saved) = 0;
  /// For user code that remembers something apart from any group.
  virtual StateHook own_state() const { return {}; }
};

struct AccumulatorOptions {
  std::vector<Type> arguments;
  Type result;
  Value constant;
  /// Whether rows can leave a group one by one.
  bool retracts;
  /// Whether any that do leave in the order in which they joined.
  bool is_first_in_first_out = false;
};

struct AggregateFunction {
  Signature signature;
  /// Returns the result's type, or throws QueryError.
  std::function<Type(const Arguments& arguments)> check;
  std::function<std::unique_ptr<Accumulator>(const AccumulatorOptions& options)> make;
  /// Whether its last argument is a constant, which is then no column.
  bool takes_constant = false;
  /// Whether a result that is not a DOUBLE can be out of range.
  bool overflows = false;
  /// Whether any JSON that it is given must be a number.
  bool takes_json_numbers = false;
  /// Whether it takes a DECIMAL or JSON as a DOUBLE.
  bool is_inexact = false;
  bool is_user_code = false;
  /// Whether it gives 0 for no rows, and not null.
  bool counts = false;
};

/// An aggregate that is not built in, and whose caller checks its arguments.
std::shared_ptr<const AggregateFunction> own_aggregate(std::string name, std::size_t arguments,
                                                       Type result,
                                                       decltype(AggregateFunction::make) make);

/// The type of the first argument, which must be one of `types`. A bare NULL is the first of them.
Type type_among(const Arguments& arguments, std::initializer_list<Type> types);

/// Null where any of the columns is.
Mask any_null(std::span<const Column> columns);

/// An accumulator that keeps a `Rule::Cell` for each group. The rule has:
///
///     void change(Cell&, span<const Column> arguments, RowIndex, int weight);  // No nulls.
///     void write(Cell&, ColumnBuilder&);  // It adds nothing if the result is out of range.
///     std::size_t bytes(const Cell&);  // What it holds outside itself, in constant time.
///
/// A cell is saved as a Packer would, unless the rule has `save(const Cell&, Packer&)` and
/// `restore(Cell&, Unpacker&)`. A member `hook` of the rule is its own state, and `kFailure` says
/// why `write` added nothing.
template <class Rule>
class CellAccumulator : public Accumulator {
 public:
  CellAccumulator(Rule rule, Type result) : rule_(std::move(rule)), result_(result) {}

  Column run(const Changes& changes, std::span<const Column> arguments, Faults& faults) override {
    if (cells_.size() < changes.groups) cells_.resize(changes.groups);
    const Mask nulls = any_null(arguments);
    ColumnBuilder results(result_);
    results.reserve(changes.results);
    // A row that leaves may have joined long ago.
    const auto fetch = lookahead(arguments.empty() ? Array<std::int64_t>() : arguments[0].words(),
                                 changes.list, &GroupChange::row);
    for (const GroupChange& change : changes.list) {
      fetch(static_cast<std::size_t>(&change - changes.list.data()));
      Cell& cell = cells_[change.group];
      outside_ -= rule_.bytes(cell);
      if (change.emits) write(cell, results, faults);
      if (change.clears) cell = Cell();
      if (change.weight != 0 && (nulls.empty() || nulls[change.row] == 0)) {
        rule_.change(cell, arguments, change.row, change.weight);
      }
      outside_ += rule_.bytes(cell);
    }
    return results.share();
  }

  void retain(Rows groups) override {
    if (!groups.empty() && cells_.size() <= groups.back()) cells_.resize(groups.back() + 1);
    whilst::retain(cells_, groups);
    outside_ = 0;
    for (const Cell& cell : cells_) outside_ += rule_.bytes(cell);
  }

  std::size_t bytes() const override { return cells_.size() * sizeof(Cell) + outside_; }

  Column save(Rows groups) const override {
    return packed_column(groups, [&](Group group, Packer& out) {
      if constexpr (kRuleSaves) {
        rule_.save(cells_[group], out);
      } else {
        out(cells_[group]);
      }
    });
  }

  void restore(const Column& saved) override {
    cells_.resize(saved.size());
    for (Group group = 0; group < saved.size(); ++group) {
      Unpacker in(saved.string(group));
      if constexpr (kRuleSaves) {
        rule_.restore(cells_[group], in);
      } else {
        in(cells_[group]);
      }
      outside_ += rule_.bytes(cells_[group]);
    }
  }

  StateHook own_state() const override {
    if constexpr (requires { rule_.hook; }) return rule_.hook;
    return {};
  }

 private:
  using Cell = Rule::Cell;
  static constexpr bool kRuleSaves = requires { &Rule::save; };

  void write(Cell& cell, ColumnBuilder& results, Faults& faults) {
    const auto row = static_cast<RowIndex>(results.size());
    rule_.write(cell, results);
    if (results.size() > row) return;
    results.add_null();
    if constexpr (requires { Rule::kFailure; }) {
      faults.push_back({row, Rule::kFailure});
    } else {
      faults.push_back({row, "a sum is out of range"});
    }
  }

  Rule rule_;
  Type result_;
  std::vector<Cell> cells_;
  std::size_t outside_ = 0;
};

template <class Rule>
std::unique_ptr<Accumulator> make_accumulator(const AccumulatorOptions& options) {
  return std::make_unique<CellAccumulator<Rule>>(Rule(options), options.result);
}

}  // namespace whilst
