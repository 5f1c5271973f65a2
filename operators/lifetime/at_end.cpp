#include "engine/exec/open_events.hpp"
#include "operators/common/lifetime_node.hpp"
#include "operators/rows/stream_function.hpp"

namespace whilst {
namespace {

/// The point at each event's end, if it has one.
class AtEnd : public Operator {
 public:
  explicit AtEnd(std::size_t batch_size) : open_(false, batch_size) {}

  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    send(open_.hold(batch), out);
  }
  void on_closes(Port /*port*/, const Closes& closes, Output& out) override {
    send(open_.close(closes), out);
  }
  void save(SavedState& state) const override { state.add("open", open_.save()); }
  void restore(const SavedState& state) override { open_.restore(state.table("open")); }

  std::size_t state_bytes() const override { return open_.bytes(); }

 private:
  static void send(const Batch& whole, Output& out) {
    Batch points = whole.gather(
        rows_where(whole.size(), [&](RowIndex row) { return whole.ends[row] != kForever; }));
    Buffer<Time> ends(points.size());
    std::ranges::transform(points.ends, ends.data(), [](Time end) { return end + 1; });
    points.starts = std::exchange(points.ends, ends.share());
    out.send(points);
  }

  OpenEvents open_;
};

NodePtr at_end(RowScope& rows, Arguments& /*arguments*/) {
  const auto sources = [](Bounds point) {
    const Span ends = point.starts.common(point.ends.moved(-1));
    return Bounds{{kAlways, ends.moved(-1).last}, ends};
  };
  return make_lifetime_node(
      rows.node(), {.name = "at end",
                    .pace = LifetimeOperator::Pace::as_known,
                    .lifetimes = Lifetimes::points,
                    .lookback = Lookback{.sources = sources},
                    .make = [](const LifetimeColumns& /*columns*/, const OperatorContext& context) {
                      return std::make_unique<AtEnd>(context.batch_size);
                    }});
}

}  // namespace

StreamFunction at_end_function() { return {{"at_end", "at_end(x)"}, at_end}; }

}  // namespace whilst
