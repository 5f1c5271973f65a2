#include <fmt/ranges.h>

#include <numeric>
#include <whilst/untyped_stream.hpp>

#include "operators/rows/row_scope.hpp"

namespace whilst::detail {

namespace {

/// Adds a column that counts the rows.
class Rank : public Operator {
 public:
  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    Buffer<std::int64_t> ranks(batch.size());
    std::iota(ranks.begin(), ranks.end(), std::exchange(next_, next_ + std::ssize(ranks)));
    Batch ranked = batch;
    ranked.columns.emplace_back(Type::integer, ranks.share());
    out.send(ranked);
  }

  void save(SavedState& state) const override { state.put("next rank", next_); }
  void restore(const SavedState& state) override { state.get("next rank", next_); }

 private:
  std::int64_t next_ = 0;
};

Schema with_rank(Schema schema) {
  schema.push_back({"rank", Type::integer});
  return schema;
}

/// Ranks mean something only among rows with the same key.
class RankNode : public PlanNode {
 public:
  RankNode(const NodePtr& input, std::vector<std::size_t> key, std::vector<std::size_t> ties)
      : PlanNode(with_rank(input->schema()), {input}),
        key_(std::move(key)),
        ties_(std::move(ties)) {}

  std::string_view kind() const override { return "rank"; }
  std::string meaning() const override { return "by start, for pairs"; }
  std::string signature() const override { return fmt::format("{} {}", key_, ties_); }
  Needs needs(Port /*port*/) const override { return Needs::by_start(key_, ties_); }
  Properties gives(std::span<const Properties> inputs) const override { return inputs[0]; }

  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override {
    ColumnSet read(wanted.begin(), wanted.end() - 1);
    mark(key_, read);
    mark(ties_, read);
    return {read};
  }

  Rebuilt rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const override {
    std::vector<std::size_t> positions = inputs[0].positions;
    positions.push_back(inputs[0].node->schema().size());
    return {
        std::make_shared<RankNode>(inputs[0].node, moved(key_, positions), moved(ties_, positions)),
        positions};
  }

  std::unique_ptr<Operator> make_operator(const OperatorContext& /*context*/) const override {
    return std::make_unique<Rank>();
  }

 private:
  std::vector<std::size_t> key_;
  std::vector<std::size_t> ties_;
};

/// The stream's columns, its key, and its rank.
UntypedStream ranked(const StreamState& stream, const UntypedStream::Unary<Row>& key,
                     const UntypedStream::Unary<Row>& order_by) {
  const Variable own{stream};
  RowScope rows(own);
  const std::vector<Expr> key_values = values_of(key(own.row()));
  std::vector<std::size_t> more = rows.columns(key_values);
  std::vector<std::size_t> ties = rows.ties(values_of(order_by(own.row())));
  // Rows with no order of arrival come out in order of key.
  if (!stream.numbered) ties.insert(ties.begin(), more.begin(), more.end());
  const std::vector<std::size_t> whole_key = rows.key(key_values);
  more.push_back(rows.node()->schema().size());
  return UntypedStream(
      stream.with_more(std::make_shared<RankNode>(rows.node(), whole_key, ties), more));
}

}  // namespace

// A join of the stream with itself. Of equal starts the join takes the right side's last, and gives
// its results in their order, so the later event stands there.
UntypedStream UntypedStream::pairs(const Unary<Row>& key, const Unary<Row>& order_by,
                                   const Binary<Row>& selector) const {
  const std::size_t width = schema().size();
  const UntypedStream all = ranked(state().to_meet_others(), key, order_by);
  const auto is_pair = [&](const Row& earlier, const Row& later) {
    Expr holds = earlier.at(earlier.size() - 1) < later.at(later.size() - 1);
    for (std::size_t i = width; i + 1 < later.size(); ++i)
      holds = holds && earlier.at(i) == later.at(i);
    return holds;
  };
  return all.join(all, is_pair, [&](const Row& earlier, const Row& later) {
    return selector(later.slice(0, width), earlier.slice(0, width));
  });
}

}  // namespace whilst::detail
