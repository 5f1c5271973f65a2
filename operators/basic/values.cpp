#include "operators/basic/values.hpp"

#include <fmt/format.h>

#include <whilst/row.hpp>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

class Values : public Operator {
 public:
  explicit Values(Batch rows) : rows_(std::move(rows)) {}

  bool has_work() const override { return !sent_; }
  void work(Output& out) override {
    sent_ = true;
    out.send(rows_);
    out.advance(kForever);
  }

  void save(SavedState& state) const override { state.put("is sent", sent_); }
  void restore(const SavedState& state) override { state.get("is sent", sent_); }

 private:
  Batch rows_;
  bool sent_ = false;
};

class ValuesNode : public PlanNode {
 public:
  ValuesNode(Schema schema, Batch rows) : PlanNode(std::move(schema), {}), rows_(std::move(rows)) {}

  std::string_view kind() const override { return "values"; }
  std::string detail() const override { return count_of(rows_.size(), "row"); }
  std::string meaning() const override {
    std::string text;
    for (const Column& column : rows_.columns) {
      for (std::size_t row = 0; row < column.size(); ++row)
        text += column.value(row).to_sql() + ',';
    }
    return text + count_of(rows_.size(), "row");
  }
  std::string signature() const override {
    std::string text = fmt::to_string(fmt::ptr(rows_.starts.data()));
    for (const Field& field : schema()) text += type_name(field.type);
    return text;
  }
  Properties gives(std::span<const Properties> /*inputs*/) const override {
    return {Order::by_start};
  }
  Lookback lookback() const override { return {Lookback::Kind::nothing}; }
  std::vector<ColumnSet> reads(const ColumnSet& /*wanted*/) const override { return {}; }
  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> /*inputs*/) const override {
    const std::vector<std::size_t> kept = members(wanted);
    return {std::make_shared<ValuesNode>(pick(schema(), kept),
                                         rows_.with_columns(pick(rows_.columns, kept))),
            packed_positions(wanted)};
  }
  std::unique_ptr<Operator> make_operator(const OperatorContext& /*context*/) const override {
    return std::make_unique<Values>(rows_);
  }

 private:
  Batch rows_;
};

}  // namespace

NodePtr make_values(Schema schema, const std::vector<Record>& rows) {
  std::vector<ColumnBuilder> columns;
  for (const Field& field : schema) columns.emplace_back(field.type);
  for (const Record& row : rows) detail::Codec<Record>::add(row, columns);

  Batch batch{std::vector(rows.size(), kAlways), std::vector(rows.size(), kForever)};
  for (const ColumnBuilder& column : columns) batch.columns.push_back(column.share());
  return std::make_shared<ValuesNode>(std::move(schema), std::move(batch));
}

}  // namespace whilst
