// `stitch`; DISTINCT, which is its lowest level; and `episodes`, which is that by a key.

#include "operators/lifetime/stitch.hpp"

#include <boost/container/small_vector.hpp>

#include "engine/state/id_source.hpp"
#include "operators/common/endpoints.hpp"
#include "operators/common/lifetime_node.hpp"
#include "operators/rows/stream_function.hpp"

namespace whilst {
namespace {

/// For each distinct row and each n up to `most_levels`, the maximal intervals during which at
/// least n copies are live. Starts come before ends at one instant, which joins events that touch.
/// If the key is not the whole row, an interval has the values of the event that began it.
class Stitch : public SteppedOperator {
 public:
  Stitch(std::size_t most_levels, const LifetimeColumns& columns, const OperatorContext& context)
      : SteppedOperator(1, context.batch_size),
        most_levels_(most_levels),
        has_other_columns_(columns.key != columns.all),
        endpoints_({.key = *columns.key,
                    .stored = has_other_columns_ ? columns.all : std::vector<std::size_t>()},
                   context.batch_size),
        ids_(context.partition) {}

 private:
  /// An interval that is under way. Its id is kWhole until it has been announced.
  struct Level {
    Time start;
    EventId id;
    /// Only until then.
    RowIndex row = 0;

    auto fields() { return std::tie(start, id); }
  };
  struct Copies {
    std::size_t live = 0;
    boost::container::small_vector<Level, 1> levels;
  };
  struct Result {
    Time start;
    Time end;
    EventId id;
    Group group;
    RowIndex row;
  };

  void begin_step(const Step& step, Output& /*out*/) override {
    endpoints_.begin_step(step);
    copies_.resize(endpoints_.keys().size());
  }

  bool continue_step(Time until, Output& out) override {
    for (const Endpoints::Endpoint& endpoint : endpoints_.next()) {
      if (endpoint.weight > 0) {
        add_copy(endpoint);
      } else {
        remove_copy(endpoints_.group_of(endpoint), endpoint.time);
      }
    }
    const bool done = endpoints_.step_done();
    if (done) {
      for (const Endpoints::Endpoint& endpoint : endpoints_.all())
        announce(endpoints_.group_of(endpoint));
    }
    send(out);
    if (done) {
      endpoints_.end_step(
          until, [&](Group group) { return copies_[group].live > 0; },
          [&](Rows groups) { retain(copies_, groups); });
    }
    return done;
  }

  void add_copy(const Endpoints::Endpoint& start) {
    Copies& copies = copies_[endpoints_.group_of(start)];
    if (++copies.live > most_levels_) return;
    copies.levels.push_back({start.time, kWhole, start.row});
    ++levels_;
  }

  void remove_copy(Group group, Time now) {
    Copies& copies = copies_[group];
    if (copies.live-- > most_levels_) return;
    const Level top = copies.levels.back();
    copies.levels.pop_back();
    --levels_;
    if (top.id != kWhole) {
      closes_.add(top.id, now);
    } else if (top.start < now) {
      results_.push_back({top.start, now, kWhole, group, top.row});
    }
  }

  void announce(Group group) {
    auto& levels = copies_[group].levels;
    for (auto level = levels.rbegin(); level != levels.rend() && level->id == kWhole; ++level) {
      level->id = ids_.next();
      results_.push_back({level->start, kForever, level->id, group, level->row});
    }
  }

  void send(Output& out) {
    out.send(Batch{
        .starts = array_of(results_, &Result::start),
        .ends = array_of(results_, &Result::end),
        .ids = array_of(results_, &Result::id),
        .columns = has_other_columns_
                       ? endpoints_.rows().rows().gather(array_of(results_, &Result::row)).columns
                       : endpoints_.keys().keys(array_of(results_, &Result::group))});
    results_.clear();
    out.send(closes_.take());
  }

  void save_held(SavedState& state) const override {
    const Buffer<Group> live =
        rows_where(copies_.size(), [&](Group group) { return copies_[group].live > 0; });
    const auto pack_copies = [&](Group group, Packer& out) {
      out(copies_[group].live, copies_[group].levels);
    };
    endpoints_.save(live, state).set("copies", {packed_column(live, pack_copies)});
    ids_.save("last id", state);
  }

  void restore_held(const SavedState& state) override {
    const Column& packed = endpoints_.restore(state).columns("copies").at(0);
    copies_.resize(packed.size());
    for (Group group = 0; group < copies_.size(); ++group) {
      Unpacker{packed.string(group)}(copies_[group].live, copies_[group].levels);
      levels_ += copies_[group].levels.size();
    }
    ids_.restore("last id", state);
  }

  std::size_t held_bytes() const override {
    return endpoints_.bytes() + copies_.size() * sizeof(Copies) + levels_ * sizeof(Level);
  }

  std::size_t most_levels_;
  bool has_other_columns_;
  Endpoints endpoints_;
  std::vector<Copies> copies_;  // By group.
  std::size_t levels_ = 0;
  IdSource ids_;
  Buffer<Result> results_;
  ClosesBuilder closes_;
};

std::optional<Warning> warn_of_endless_events(const Properties& input) {
  if (!input.has_endless_events()) return std::nullopt;
  return Warning{Warning::Kind::growing_state,
                 "DISTINCT or stitch over forever(…) remembers every row, so its state can only "
                 "grow; lasting(…) would bound it"};
}

NodePtr make_stitch(const NodePtr& input, const char* name, std::size_t most_levels,
                    LifetimeColumns read = {}) {
  if (!read.key) read.key = members(ColumnSet(input->schema().size(), true));
  return make_lifetime_node(
      input, {.name = name,
              .pace = LifetimeOperator::Pace::by_start,
              .columns = read,
              .warning = warn_of_endless_events,
              .lookback = Lookback{Lookback::Kind::merges},
              .make = [=](const LifetimeColumns& columns, const OperatorContext& context) {
                return std::make_unique<Stitch>(most_levels, columns, context);
              }});
}

}  // namespace

NodePtr make_distinct(const NodePtr& input) { return make_stitch(input, "distinct", 1); }

StreamFunction distinct_function() {
  return {
      .signature = {"distinct", "distinct(x)"},
      .build = [](RowScope& rows, Arguments& /*arguments*/) { return make_distinct(rows.node()); },
      .merges = true,
      .is_relational = true};
}

StreamFunction episodes_function() {
  const auto build = [](RowScope& rows, Arguments& arguments) {
    const LifetimeColumns read{rows.key(arguments.positional()),
                               rows.ties(arguments.option("order_by"))};
    return make_stitch(rows.node(), "episodes", 1, read);
  };
  return {.signature =
              {"episodes", "episodes(x, key… [, order_by => value])", 0, SIZE_MAX, {"order_by"}},
          .build = build,
          .merges = true};
}

StreamFunction stitch_function() {
  return {.signature = {"stitch", "stitch(x)"},
          .build =
              [](RowScope& rows, Arguments& /*arguments*/) {
                return make_stitch(rows.node(), "stitch", SIZE_MAX);
              },
          .merges = true};
}

}  // namespace whilst
