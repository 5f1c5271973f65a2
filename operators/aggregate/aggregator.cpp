#include "operators/aggregate/aggregator.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "engine/plan/plan_node.hpp"
#include "operators/common/start_range.hpp"

namespace whilst {

std::string describe(const AggregateCall& call, const Schema& input) {
  const std::string arguments = call.columns.empty() ? "*" : column_list("", input, call.columns);
  const std::string constant = call.constant.is_null() ? "" : ", " + call.constant.to_sql();
  return fmt::format("{}({}{})", call.function->signature.name, arguments, constant);
}

std::string signature(const AggregateCall& call) {
  const bool is_own = call.function != nullptr && call.function->is_user_code;
  return fmt::format(" {} {}", fmt::ptr(is_own ? call.function.get() : nullptr), call.columns);
}

Aggregator::Aggregator(const AggregateLayout& layout, bool retracts, OperatorContext context)
    : calls_(layout.calls), context_(std::move(context)) {
  for (const AggregateCall& call : calls_) {
    AccumulatorOptions options{{}, call.result, call.constant, retracts};
    for (const std::size_t column : call.columns)
      options.arguments.push_back(layout.stored[column].type);
    accumulators_.push_back(call.function->make(options));
  }
  for (const Field& field : layout.stored)
    null_row_.push_back(Column::repeat(Value::null_of(field.type), 1));
}

void Aggregator::send(const KeyTable& keys, std::span<const Column> stored, Output& out) {
  if (changes_.empty()) return;
  if (stored.empty() || stored[0].size() == 0) stored = null_row_;
  Batch batch{.starts = array_of(results_, &Result::start),
              .ends = array_of(results_, &Result::end),
              .ids = std::exchange(ids_, {}).share(),
              .columns = keys.keys(array_of(results_, &Result::group))};
  Faults faults;
  const Changes changes{changes_, results_.size(), keys.size()};
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    batch.columns.push_back(
        accumulators_[i]->run(changes, pick(stored, calls_[i].columns), faults));
  }
  changes_.clear();
  results_.clear();
  out.send(without_bad_rows(batch, faults, context_));
}

void Aggregator::send_empty(Output& out) {
  KeyTable keys(true);
  Buffer<Group> groups;
  keys.assign({}, 1, groups);
  emit(groups[0], {out.cti(), kForever});
  send(keys, {}, out);
}

void Aggregator::add_rows(Rows groups, const KeyTable& keys, std::span<const Column> stored) {
  for (std::size_t i = 0; i < calls_.size(); ++i)
    accumulators_[i]->add_rows(groups, keys.size(), pick(stored, calls_[i].columns));
}

void Aggregator::retain(Rows groups) {
  for (const auto& accumulator : accumulators_) accumulator->retain(groups);
}

void Aggregator::save_groups(Rows groups, SavedTable& table) const {
  std::vector<Column> columns;
  for (const auto& accumulator : accumulators_) columns.push_back(accumulator->save(groups));
  table.set("aggregates", std::move(columns));
}

void Aggregator::restore_groups(const SavedTable& table) {
  for (std::size_t i = 0; i < accumulators_.size(); ++i)
    accumulators_[i]->restore(table.columns("aggregates").at(i));
}

void Aggregator::save(SavedState& state) const {
  for (std::size_t i = 0; i < accumulators_.size(); ++i)
    state.put_user_state(fmt::format("user state {}", i), accumulators_[i]->own_state());
}

void Aggregator::restore(const SavedState& state) {
  for (std::size_t i = 0; i < accumulators_.size(); ++i)
    state.get_user_state(fmt::format("user state {}", i), accumulators_[i]->own_state());
}

std::size_t Aggregator::bytes() const {
  std::size_t total = 0;
  for (const auto& accumulator : accumulators_) total += accumulator->bytes();
  return total;
}

}  // namespace whilst
