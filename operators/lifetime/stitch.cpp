// DISTINCT, which is the lowest level of `stitch`, and `stitch`.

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
class Stitch : public SteppedOperator {
 public:
  Stitch(std::size_t most_levels, const LifetimeColumns& columns, const OperatorContext& context)
      : SteppedOperator(1, context.batch_size),
        most_levels_(most_levels),
        endpoints_({.key = columns.all}, context.batch_size),
        ids_(context.partition) {}

 private:
  /// An interval that is under way. Its id is kWhole until it has been announced.
  struct Level {
    Time start;
    EventId id;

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
  };

  void begin_step(const Step& step, Output& /*out*/) override {
    endpoints_.begin_step(step);
    copies_.resize(endpoints_.keys().size());
  }

  bool continue_step(Time until, Output& out) override {
    for (const Endpoints::Endpoint& endpoint : endpoints_.next()) {
      if (endpoint.weight > 0) {
        add_copy(endpoints_.group_of(endpoint), endpoint.time);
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

  void add_copy(Group group, Time now) {
    Copies& copies = copies_[group];
    if (++copies.live > most_levels_) return;
    copies.levels.push_back({now, kWhole});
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
      results_.push_back({top.start, now, kWhole, group});
    }
  }

  void announce(Group group) {
    auto& levels = copies_[group].levels;
    for (auto level = levels.rbegin(); level != levels.rend() && level->id == kWhole; ++level) {
      level->id = ids_.next();
      results_.push_back({level->start, kForever, level->id, group});
    }
  }

  void send(Output& out) {
    out.send(Batch{.starts = array_of(results_, &Result::start),
                   .ends = array_of(results_, &Result::end),
                   .ids = array_of(results_, &Result::id),
                   .columns = endpoints_.keys().keys(array_of(results_, &Result::group))});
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

NodePtr make_stitch(const NodePtr& input, const char* name, std::size_t most_levels) {
  return make_lifetime_node(
      input, {.name = name,
              .pace = LifetimeOperator::Pace::by_start,
              .columns = {.key = members(ColumnSet(input->schema().size(), true))},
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

StreamFunction stitch_function() {
  return {.signature = {"stitch", "stitch(x)"},
          .build =
              [](RowScope& rows, Arguments& /*arguments*/) {
                return make_stitch(rows.node(), "stitch", SIZE_MAX);
              },
          .merges = true};
}

}  // namespace whilst
