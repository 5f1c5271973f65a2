#include "operators/rows/read_lifetime.hpp"

#include <algorithm>

#include "engine/exec/open_events.hpp"

namespace whilst {
namespace {

class ReadLifetime : public Operator {
 public:
  ReadLifetime(Type type, bool with_end, std::size_t batch_size)
      : type_(type), with_end_(with_end), open_(true, batch_size) {}

  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    send(with_end_ ? open_.hold(batch) : batch, out);
  }

  void on_closes(Port /*port*/, const Closes& closes, Output& out) override {
    if (with_end_) {
      send(open_.close(closes), out);
    } else {
      out.send(closes);
    }
  }

  void on_cti(Port /*port*/, Time cti, Output& out) override {
    if (cti == kForever) send(open_.close_all(), out);
    out.advance(std::min(cti, open_.oldest_start()));
  }

  void save(SavedState& state) const override { state.add("open", open_.save()); }
  void restore(const SavedState& state) override { open_.restore(state.table("open")); }

  std::size_t state_bytes() const override { return open_.bytes(); }

 private:
  void send(Batch batch, Output& out) const {
    batch.columns.push_back(time_column(type_, batch.starts));
    if (with_end_) batch.columns.push_back(time_column(type_, batch.ends));
    out.send(batch);
  }

  Type type_;
  bool with_end_;
  OpenEvents open_;
};

Schema with_times(Schema schema, Type type, bool with_end, bool is_named) {
  schema.push_back({std::string(is_named ? kNamedStart : "start_time()"), type});
  if (with_end) schema.push_back({"end_time()", type});
  return schema;
}

class ReadLifetimeNode : public PlanNode {
 public:
  ReadLifetimeNode(const NodePtr& input, Type type, bool with_end, bool is_named)
      : PlanNode(with_times(input->schema(), type, with_end, is_named), {input}),
        type_(type),
        with_end_(with_end),
        is_named_(is_named) {}

  std::string_view kind() const override { return "read lifetime"; }
  std::string meaning() const override { return with_end_ ? "once the end is known" : ""; }
  std::string signature() const override { return std::string(type_name(type_)); }

  Properties gives(std::span<const Properties> inputs) const override {
    Properties given = inputs[0];
    if (with_end_) given.order = Order::none;
    // A query that reads the windows' bounds can tell them apart.
    given.has_overlapping_windows = false;
    return given;
  }
  bool adds_start() const override { return true; }
  Lookback lookback() const override { return {.reads_starts = true}; }

  std::size_t filterable_as(std::size_t column) const override {
    return column < inputs()[0]->schema().size() ? column : kDropped;
  }

  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override {
    ColumnSet read = wanted;
    read.resize(inputs()[0]->schema().size());
    return {read};
  }

  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const override {
    const bool with_end = with_end_ && wanted.back();
    if (is_named_ && !with_end && !wanted[this->inputs()[0]->schema().size()]) {
      Rebuilt unread = inputs[0];
      unread.positions.resize(wanted.size(), kDropped);
      return unread;
    }
    const std::size_t width = inputs[0].node->schema().size();
    Rebuilt rebuilt{make_read_lifetime(inputs[0].node, type_, with_end, is_named_),
                    inputs[0].positions};
    rebuilt.positions.push_back(width);
    if (with_end_) rebuilt.positions.push_back(with_end ? width + 1 : kDropped);
    return rebuilt;
  }

  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override {
    return std::make_unique<ReadLifetime>(type_, with_end_, context.batch_size);
  }

 private:
  Type type_;
  bool with_end_;
  bool is_named_;
};

}  // namespace

NodePtr make_read_lifetime(const NodePtr& input, Type type, bool with_end, bool is_named) {
  return std::make_shared<ReadLifetimeNode>(input, type, with_end, is_named);
}

}  // namespace whilst
