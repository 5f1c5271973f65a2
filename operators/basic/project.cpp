#include "operators/basic/project.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/expr/shared_parts.hpp"

namespace whilst {
namespace {

class Project : public Operator {
 public:
  Project(SharedParts items, OperatorContext context)
      : items_(std::move(items)), context_(std::move(context)) {}

  void on_batch(Port /*port*/, const Batch& batch, Output& out) override {
    Faults faults;
    std::vector<Column> columns;
    columns.reserve(items_.expressions().size());
    std::vector<Column> shared;
    const std::span<const Column> read = items_.columns(batch, shared);
    for (const Expr& item : items_.expressions())
      columns.push_back(evaluate(item, read, batch.size(), faults));
    Batch result = batch.with_columns(std::move(columns));
    if (!faults.empty()) {
      result = result.gather(without_faults(all_rows(batch.size()), faults));
      context_.report_faults(batch, faults);
    }
    out.send(result);
  }

 private:
  SharedParts items_;
  OperatorContext context_;
};

Schema schema_of(const Row& items) {
  Schema schema;
  for (const Row::Item& item : items) schema.push_back({item.name, item.value.type()});
  return schema;
}

}  // namespace

ProjectNode::ProjectNode(const NodePtr& input, Row items)
    : PlanNode(schema_of(items), {input}), items_(std::move(items)) {}

std::string ProjectNode::meaning() const {
  std::vector<std::string> parts;
  for (const Row::Item& item : items_) {
    const std::string sql = to_sql(item.value, inputs()[0]->schema());
    parts.push_back(sql == item.name ? sql : fmt::format("{} AS {}", sql, item.name));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string ProjectNode::unshown_meaning() const {
  std::string text;
  for (const Row::Item& item : items_) {
    const auto& function = item.value.node().function;
    if (function != nullptr && function->variant != 0)
      text += fmt::format(" {}", function->variant);
  }
  return text;
}

std::string ProjectNode::signature() const {
  std::string text;
  for (const Row::Item& item : items_) text += whilst::signature(item.value) + ';';
  return text;
}

Properties ProjectNode::gives(std::span<const Properties> inputs) const {
  std::vector<std::size_t> positions(this->inputs()[0]->schema().size(), kDropped);
  for (std::size_t i = items_.size(); i-- > 0;) {
    if (is_column(items_.at(i))) positions[items_.at(i).node().position] = i;
  }
  Properties given = inputs[0];
  given.distribution = given.distribution.moved(positions);
  const auto is_aggregated = [&](const Expr& part) {
    return is_column(part) && inputs[0].is_aggregated(part.node().position);
  };
  given.aggregated.clear();
  for (const Row::Item& item : items_)
    given.aggregated.push_back(any_part(item.value, is_aggregated));
  return given;
}

std::size_t ProjectNode::copied_from(std::size_t column) const {
  return is_column(items_.at(column)) ? items_.at(column).node().position : kDropped;
}

RowWork ProjectNode::row_work() const {
  if (!is_repeatable()) return RowWork::none;
  RowWork most = RowWork::picks_columns;
  for (const Row::Item& item : items_) most = std::max(most, row_work_of(item.value));
  return most;
}

bool ProjectNode::can_fail() const {
  return std::ranges::any_of(items_, [](const auto& item) { return item.value.node().can_fail; });
}

bool ProjectNode::is_repeatable() const {
  return std::ranges::all_of(items_, is_pure, &Row::Item::value);
}

ColumnSet ProjectNode::kept(const ColumnSet& wanted) const {
  ColumnSet set = wanted;
  for (std::size_t i = 0; i < set.size(); ++i) set[i] = set[i] || items_.at(i).node().can_fail;
  return set;
}

std::vector<ColumnSet> ProjectNode::reads(const ColumnSet& wanted) const {
  ColumnSet read(inputs()[0]->schema().size());
  for (const std::size_t i : members(kept(wanted))) mark_columns(items_.at(i), read);
  return {read};
}

Rebuilt ProjectNode::rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const {
  const ColumnSet set = kept(wanted);
  Row items;
  for (const std::size_t i : members(set)) {
    items.add(schema()[i].name, move_columns(items_.at(i), inputs[0].positions));
  }
  return {make_project(inputs[0].node, std::move(items)), packed_positions(set)};
}

std::unique_ptr<Operator> ProjectNode::make_operator(const OperatorContext& context) const {
  std::vector<Expr> values;
  for (const Row::Item& item : items_) values.push_back(item.value);
  return std::make_unique<Project>(SharedParts(std::move(values), inputs()[0]->schema().size()),
                                   context);
}

NodePtr make_project(const NodePtr& input, Row items) {
  return std::make_shared<ProjectNode>(input, std::move(items));
}

Row columns_of(const Schema& schema, RowId row) {
  Row columns;
  for (const Field& field : schema) {
    columns.add(field.name, column_ref(columns.size(), field.type, row));
  }
  return columns;
}

}  // namespace whilst
