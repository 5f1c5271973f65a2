#include "engine/state/id_source.hpp"
#include "operators/aggregate/aggregate_node.hpp"
#include "operators/common/endpoints.hpp"

namespace whilst {

namespace {

/// Each endpoint ends its group's span and begins the next. A span that outlasts its step is
/// announced as an open event.
class Snapshot : public SteppedOperator {
 public:
  Snapshot(const AggregateLayout& layout, const OperatorContext& context)
      : SteppedOperator(1, context.batch_size),
        endpoints_(layout.rows, context.batch_size),
        aggregator_(layout, context.can_events_end(), context),
        ids_(context.partition),
        always_answers_(layout.always_answers) {}

 private:
  struct Span {
    Time start;
    EventId id;  // kWhole until it has been announced.
    std::int64_t live;
  };

  void begin_step(const Step& step, Output& /*out*/) override {
    endpoints_.begin_step(step);
    spans_.pad(endpoints_.keys().size(), {});
  }

  bool continue_step(Time until, Output& out) override {
    const auto send = [&] {
      aggregator_.send(endpoints_.keys(), endpoints_.rows().rows().columns().share(), out);
    };
    pass(endpoints_.next());
    send();
    const bool done = endpoints_.step_done();
    if (done) {
      announce();
      send();
    }
    out.send(closes_.take());
    if (always_answers_ && until == kForever && spans_.empty()) aggregator_.send_empty(out);
    if (done) {
      endpoints_.end_step(
          until, [&](Group group) { return spans_[group].live > 0; },
          [&](Rows groups) {
            spans_.retain(groups);
            aggregator_.retain(groups);
          });
    }
    return done;
  }

  void pass(std::span<const Endpoints::Endpoint> endpoints) {
    Aggregator::Notes notes(aggregator_, endpoints.size());
    const Group* groups = endpoints_.rows().groups().data();
    closes_.add_each(endpoints.size(), [&, spans = spans_.data()](std::size_t i) {
      const auto [time, row, weight] = endpoints[i];
      const Group group = groups[row];
      const Span span = spans[group];
      const bool emits = all_hold(span.id == kWhole, span.start < time, span.live != 0);
      notes.add({group, row, emits, false, static_cast<std::int16_t>(weight)}, {span.start, time});
      spans[group] = {time, kWhole, span.live + weight};
      return std::pair(span.id, time);
    });
  }

  void announce() {
    // Only the groups that had an endpoint need it. Whichever list is shorter finds them.
    const bool tries_all = spans_.size() < endpoints_.all().size();
    const auto group_at = [&](RowIndex i) {
      return tries_all ? i : endpoints_.group_of(endpoints_.all()[i]);
    };
    const auto needs_it = [&](RowIndex i) {
      return all_hold(spans_[group_at(i)].live > 0, spans_[group_at(i)].id == kWhole);
    };
    for (const RowIndex i :
         rows_where(tries_all ? spans_.size() : endpoints_.all().size(), needs_it)) {
      Span& span = spans_[group_at(i)];
      if (span.id != kWhole) continue;
      span.id = ids_.next();
      aggregator_.announce(group_at(i), span.start, span.id);
    }
  }

  void save_held(SavedState& state) const override {
    const Buffer<Group> live =
        rows_where(spans_.size(), [&](Group group) { return spans_[group].live > 0; });
    SavedTable& table = endpoints_.save(live, state);
    table.set_numbers("start", live, [&](Group group) { return spans_[group].start; });
    table.set_numbers("id", live, [&](Group group) { return spans_[group].id; });
    table.set_numbers("live events", live, [&](Group group) { return spans_[group].live; });
    aggregator_.save_groups(live, table);
    aggregator_.save(state);
    ids_.save("last id", state);
  }

  void restore_held(const SavedState& state) override {
    const SavedTable& table = endpoints_.restore(state);
    const auto starts = table.numbers("start");
    const auto ids = table.numbers<EventId>("id");
    const auto live = table.numbers("live events");
    for (Group group = 0; group < table.size(); ++group)
      spans_.push_back({starts[group], ids[group], live[group]});
    aggregator_.restore_groups(table);
    aggregator_.restore(state);
    ids_.restore("last id", state);
  }

  std::size_t held_bytes() const override {
    return endpoints_.bytes() + spans_.bytes() + aggregator_.bytes();
  }

  Endpoints endpoints_;
  Aggregator aggregator_;
  Buffer<Span> spans_;  // By group.
  IdSource ids_;
  ClosesBuilder closes_;
  bool always_answers_;
};

WindowPlan plan_snapshot(Arguments& /*arguments*/) {
  return {.description = "snapshots",
          .empties = WindowPlan::Empties::spans,
          .make = make_window<Snapshot>()};
}

}  // namespace

WindowKind snapshot_window() {
  return {{"SNAPSHOT", "SNAPSHOT([fill => length])", 0, 0, {"fill"}}, plan_snapshot};
}

}  // namespace whilst
