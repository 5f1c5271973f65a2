// The lifetime functions that need no state.

#include "operators/rows/retime.hpp"

#include <fmt/core.h>

#include "engine/base/wide_time.hpp"
#include "engine/plan/amendment.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"
#include "engine/vector/kernels.hpp"
#include "operators/basic/filter.hpp"
#include "operators/common/lifetime_node.hpp"
#include "operators/rows/stream_function.hpp"

namespace whilst {
namespace {

using Sign = Arguments::Sign;

template <class GroupChange>
Array<Time> changed(const Array<Time>& times, GroupChange change) {
  Buffer<Time> result(times.size());
  std::ranges::transform(times, result.data(), change);
  return result.share();
}

/// Moves each start by one length, and each end by another that is no less.
class Move : public Operator {
 public:
  Move(Time start_by, Time end_by, OperatorContext context)
      : start_by_(start_by),
        end_by_(end_by),
        starts_(StartRange::movable_by("shift", start_by)),
        context_(std::move(context)) {}

  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    Batch moved = batch;
    if (start_by_ != 0) {
      Faults faults;
      starts_.check(batch, faults);
      moved = without_bad_rows(batch, faults, context_);
      moved.starts = changed(moved.starts, [by = start_by_](Time start) {
        return start == kAlways ? start : start + by;
      });
    }
    moved.ends = moved_ends(moved.ends);
    out.send(moved);
  }

  void on_closes(Port /*port*/, const Closes& closes, Output& out) override {
    out.send(Closes{closes.ids, moved_ends(closes.ends)});
  }

  void on_cti(Port /*port*/, Time cti, Output& out) override {
    // Only the end of the input may take the CTI to forever.
    out.advance(cti == kForever ? cti : std::min(add_clamped(cti, start_by_), kForever - 1));
  }

 private:
  /// An event that has always been live keeps a tick, however far back its end is moved.
  Array<Time> moved_ends(const Array<Time>& ends) const {
    return changed(ends, [by = end_by_](Time end) {
      return end == kForever ? end : std::max(add_clamped(end, by), kAlways + 1);
    });
  }

  Time start_by_;
  Time end_by_;
  StartRange starts_;
  OperatorContext context_;
};

/// Gives each event an end that follows from its start and its row, so none is open any more.
class Last : public Operator {
 public:
  /// The length is the column among `columns.arguments`, if there is one. With neither, no event
  /// ends.
  Last(std::optional<Time> length, const LifetimeColumns& columns, StartRange starts,
       OperatorContext context)
      : length_(length),
        length_column_(columns.arguments),
        starts_(std::move(starts)),
        context_(std::move(context)) {}

  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    Faults faults;
    starts_.check(batch, faults);
    if (!length_column_.empty()) check_lengths(batch.columns[length_column_[0]], faults);
    Batch result = without_bad_rows(batch, faults, context_);
    result.ids = {};
    if (!length_column_.empty()) {
      out.send(with_own_lengths(result));
      return;
    }
    result.ends = length_ ? kernels::later_by(result.starts, *length_).share()
                          : Buffer(result.size(), kForever).share();
    out.send(result);
  }

  void on_closes(Port /*port*/, const Closes& /*closes*/, Output& /*out*/) override {}

 private:
  static void check_lengths(const Column& lengths, Faults& faults) {
    for (RowIndex row = 0; row < lengths.size(); ++row) {
      if (!lengths.is_null(row) && lengths.integer(row) >= 0) continue;
      faults.push_back(
          {row, fmt::format("the length of `lasting` cannot be {}", lengths.value(row).to_sql())});
    }
  }

  Batch with_own_lengths(Batch batch) const {
    const Array<Time>& lengths = batch.columns[length_column_[0]].words();
    Buffer<Time> ends(batch.size());
    std::ranges::transform(batch.starts, lengths, ends.data(), add_clamped);
    batch.ends = ends.share();
    return batch.gather(rows_where(batch.size(), [&](RowIndex row) { return lengths[row] > 0; }));
  }

  std::optional<Time> length_;
  std::vector<std::size_t> length_column_;
  StartRange starts_;
  OperatorContext context_;
};

class EndAt : public Operator {
 public:
  explicit EndAt(std::size_t column) : column_(column) {}

  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    const Column& given = batch.columns[column_];
    Buffer<Time> ends(batch.size());
    for (std::size_t row = 0; row < ends.size(); ++row)
      ends[row] = given.is_null(row) ? kForever : given.integer(row);
    out.send(Batch{batch.starts, ends.share(), {}, batch.records, batch.columns});
  }

  void on_closes(Port /*port*/, const Closes& /*closes*/, Output& /*out*/) override {}

 private:
  std::size_t column_;
};

/// Its rows are live from always, so it can promise nothing until it has them all.
class AsTable : public Operator {
 public:
  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    out.send(Batch{.starts = Buffer(batch.size(), kAlways).share(),
                   .ends = Buffer(batch.size(), kForever).share(),
                   .columns = batch.columns});
  }
  void on_closes(Port /*port*/, const Closes& /*closes*/, Output& /*out*/) override {}
  void on_cti(Port /*port*/, Time cti, Output& out) override {
    if (cti == kForever) out.advance(cti);
  }
};

auto make_last(std::optional<Time> length, const StartRange& starts) {
  return [=](const LifetimeColumns& columns, const OperatorContext& context) {
    return std::make_unique<Last>(length, columns, starts, context);
  };
}

NodePtr make_move(const NodePtr& input, TimeKind kind, Time start_by, Time end_by) {
  if (end_by == 0 || input->time_kind() == TimeKind::timeless) return input;
  const auto sources = [=](Bounds moved) {
    const auto back = [](Span span, Time by) { return span.moved(clamp_time(-WideTime{by})); };
    return Bounds{back(moved.starts, start_by), back(moved.ends, end_by)};
  };
  return make_lifetime_node(
      input, {.name = start_by == 0 ? "extend" : "shift",
              .detail = describe_length(end_by, kind),
              .time_kind = kind,
              .can_fail = start_by != 0,
              .only_sets_ends = start_by == 0,
              .lifetimes = start_by == end_by ? std::nullopt : std::optional(Lifetimes::unknown),
              .lookback = Lookback{.sources = sources},
              .make = [=](const LifetimeColumns& /*columns*/, const OperatorContext& context) {
                return std::make_unique<Move>(start_by, end_by, context);
              }});
}

NodePtr lasting(RowScope& rows, Arguments& arguments) {
  arguments.require_starts();
  if (is_literal(arguments.positional()[0]) && arguments.positional()[0].type() != Type::null) {
    const Time length = arguments.length(0, "length", Sign::not_negative);
    if (length == 0) return make_filter(rows.node(), false);
    return make_lasting(rows.node(), length, arguments.time_kind(), {"lasting"});
  }
  arguments.check_length(arguments.positional()[0], "length");
  const std::vector<std::size_t> length = rows.columns(arguments.positional());
  return make_lifetime_node(rows.node(), {.name = "lasting",
                                          .time_kind = arguments.time_kind(),
                                          .can_fail = true,
                                          .only_sets_ends = true,
                                          .columns = {.arguments = length},
                                          .lifetimes = Lifetimes::unknown,
                                          .lookback = Lookback{.sources = Lookback::by_start},
                                          .make = make_last(std::nullopt, {"lasting"})});
}

}  // namespace

NodePtr make_lasting(const NodePtr& input, Time length, TimeKind kind, const StartRange& starts) {
  // Whoever writes lasting(x, 1) knows that they have points.
  const bool is_point = length == 1 && starts.function != "lasting" && starts.function != kReach;
  std::string detail = describe_length(length, kind);
  if (length == 1) detail = "one tick";
  if (starts.function != "lasting") detail += ", for " + starts.function;
  const bool is_written = starts.function == "lasting" || starts.function == "at_start";
  const auto sources = [=](Bounds result) {
    return Bounds{result.starts.common(result.ends.moved(-length))};
  };
  return make_lifetime_node(
      input, {.name = "lasting",
              .detail = detail,
              .time_kind = kind,
              .can_fail = true,
              .only_sets_ends = true,
              .lifetimes = is_point ? Lifetimes::points : Lifetimes::unknown,
              .lookback = Lookback{.sources = sources, .is_implied = length == 1 && !is_written},
              .make = make_last(length, starts)});
}

NodePtr make_shift(const NodePtr& input, Time length, TimeKind kind) {
  return make_move(input, kind, length, length);
}

NodePtr make_ending_at(const NodePtr& input, std::size_t column) {
  return make_lifetime_node(
      input, {.name = "ending at",
              .only_sets_ends = true,
              .columns = {.arguments = {column}},
              .lifetimes = Lifetimes::unknown,
              .lookback = Lookback{.sources = Lookback::by_start, .is_implied = true},
              .make = [](const LifetimeColumns& columns, const OperatorContext& /*context*/) {
                return std::make_unique<EndAt>(columns.arguments[0]);
              }});
}

NodePtr make_forever(const NodePtr& input) {
  if (input->time_kind() == TimeKind::timeless) return input;
  return make_lifetime_node(input, {.name = "forever",
                                    .lifetimes = Lifetimes::endless,
                                    .lookback = Lookback{.sources = Lookback::by_start},
                                    .make = make_last(std::nullopt, {"forever", true})});
}

NodePtr make_table_of(const NodePtr& input) {
  if (input->time_kind() == TimeKind::timeless) return input;
  const NodePtr table = make_lifetime_node(
      input,
      {.name = "as a table",
       .lifetimes = Lifetimes::unknown,
       .gives_table = true,
       .warning =
           [](const Properties& /*input*/) {
             return Warning{Warning::Kind::growing_state,
                            "the results of OVERALL(), or of a key that is computed from the time, "
                            "are a table where they meet "
                            "other rows, and that is complete only when the input ends; those of "
                            "TUMBLE(…) keep their times"};
           },
       .lookback = Lookback{.sources = Lookback::any_time, .is_implied = true},
       .make = [](const LifetimeColumns& /*columns*/,
                  const OperatorContext& /*context*/) { return std::make_unique<AsTable>(); }});
  return make_amendment(input, table);
}

StreamFunction shift_function() {
  return {{"shift", "shift(x, length)", 1}, [](RowScope& rows, Arguments& arguments) {
            const Time length = arguments.length(0, "length", Sign::any);
            return make_shift(rows.node(), length, arguments.time_kind());
          }};
}

StreamFunction extend_function() {
  return {{"extend", "extend(x, length)", 1}, [](RowScope& rows, Arguments& arguments) {
            const Time length = arguments.length(0, "length", Sign::not_negative);
            return make_move(rows.node(), arguments.time_kind(), 0, length);
          }};
}

StreamFunction lasting_function() { return {{"lasting", "lasting(x, length)", 1}, lasting}; }

StreamFunction forever_function() {
  return {{"forever", "forever(x)"},
          [](RowScope& rows, Arguments& /*arguments*/) { return make_forever(rows.node()); }};
}

StreamFunction at_start_function() {
  return {{"at_start", "at_start(x)"}, [](RowScope& rows, Arguments& arguments) {
            arguments.require_starts();
            return make_lasting(rows.node(), 1, arguments.time_kind(), {"at_start"});
          }};
}

}  // namespace whilst
