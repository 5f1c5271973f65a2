#include "operators/basic/expand.hpp"

#include <fmt/ranges.h>

namespace whilst {

namespace {

class Expand : public Operator {
 public:
  Expand(const Expansion& expansion, std::vector<std::size_t> arguments, OperatorContext context)
      : expand_(expansion.make(hook_)),
        arguments_(std::move(arguments)),
        context_(std::move(context)) {
    for (const Field& field : expansion.added) added_.emplace_back(field.type);
  }

  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    const std::vector<Column> arguments = pick(batch.columns, arguments_);
    Buffer<RowIndex> sources;
    for (RowIndex row = 0; row < batch.size(); ++row) {
      try {
        sources.pad(sources.size() + expand_(arguments, row, added_), row);
      } catch (const RunError& error) {
        context_.report_faults(batch, {{row, error.what()}});
      }
      if (sources.size() < context_.batch_size && row + 1 < batch.size()) continue;
      Batch results = batch.gather(sources);
      for (ColumnBuilder& column : added_)
        results.columns.push_back(std::exchange(column, ColumnBuilder(column.type())).share());
      sources.clear();
      out.send(results);
    }
  }

  void save(SavedState& state) const override { state.put_user_state("user state", hook_); }
  void restore(const SavedState& state) override { state.get_user_state("user state", hook_); }

 private:
  StateHook hook_;
  Expansion::Expand expand_;
  std::vector<std::size_t> arguments_;
  OperatorContext context_;
  std::vector<ColumnBuilder> added_;
};

Schema widened(Schema schema, const Schema& added) {
  schema.insert(schema.end(), added.begin(), added.end());
  return schema;
}

class ExpandNode : public PlanNode {
 public:
  ExpandNode(const NodePtr& input, std::shared_ptr<const Expansion> expansion,
             std::vector<std::size_t> arguments)
      : PlanNode(widened(input->schema(), expansion->added), {input}),
        expansion_(std::move(expansion)),
        arguments_(std::move(arguments)) {}

  std::string_view kind() const override { return expansion_->kind; }
  std::string meaning() const override {
    return expansion_->detail.empty() ? column_list("", schema(), arguments_) : expansion_->detail;
  }
  std::string signature() const override {
    return fmt::format("{} {}", fmt::ptr(expansion_.get()), arguments_);
  }
  Properties gives(std::span<const Properties> inputs) const override { return inputs[0]; }
  bool runs_user_code() const override { return expansion_->is_user_code; }
  std::size_t filterable_as(std::size_t column) const override {
    return column < width() ? column : kDropped;
  }

  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override {
    ColumnSet read = wanted;
    read.resize(width());
    mark(arguments_, read);
    return {read};
  }

  Rebuilt rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const override {
    Rebuilt rebuilt{make_expand(inputs[0].node, expansion_, moved(arguments_, inputs[0].positions)),
                    inputs[0].positions};
    for (std::size_t i = 0; i < expansion_->added.size(); ++i)
      rebuilt.positions.push_back(inputs[0].node->schema().size() + i);
    return rebuilt;
  }

  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override {
    return std::make_unique<Expand>(*expansion_, arguments_, context);
  }

 private:
  std::size_t width() const { return inputs()[0]->schema().size(); }

  std::shared_ptr<const Expansion> expansion_;
  std::vector<std::size_t> arguments_;
};

}  // namespace

NodePtr make_expand(const NodePtr& input, std::shared_ptr<const Expansion> expansion,
                    std::vector<std::size_t> arguments) {
  return std::make_shared<ExpandNode>(input, std::move(expansion), std::move(arguments));
}

}  // namespace whilst
