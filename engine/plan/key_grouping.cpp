#include "engine/plan/key_grouping.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include "engine/state/key_hash.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

std::uint64_t hash_on(std::uint64_t hash, const Column& column, std::size_t row) {
  if (column.is_null(row)) return XXH3_64bits_withSeed(nullptr, 0, hash);
  if (holds_text(column.type())) {
    const std::string_view text = column.string(row);
    return XXH3_64bits_withSeed(text.data(), text.size(), hash);
  }
  const std::int64_t word = key_word(column, row);
  return XXH3_64bits_withSeed(&word, sizeof word, hash);
}

}  // namespace

std::string KeyGrouping::describe(const PlannedQuery& plan) const {
  if (!obstacle.empty()) return obstacle;
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!plan.inputs[i].used) continue;
    std::vector<std::string> key;
    for (const Expr& part : inputs[i].key) key.push_back(to_sql(part, plan.inputs[i].schema));
    if (key.empty()) key.emplace_back("start");
    parts.push_back(quote(plan.inputs[i].name) +
                    (inputs[i].is_copied ? " to every key group"
                                         : fmt::format(" by {}", fmt::join(key, " and "))));
  }
  if (parts.empty()) return "no input";
  return printable(fmt::to_string(fmt::join(parts, ", ")));
}

Buffer<RowIndex> key_groups_of(const KeyGrouping::Input& input, const EventBatch& events,
                               std::size_t groups) {
  const std::size_t size = events.size();
  std::vector<Column> key;
  Faults faults;
  for (const Expr& part : input.key) key.push_back(evaluate(part, events.columns, size, faults));
  if (key.empty()) key.emplace_back(Type::integer, events.starts);

  Buffer<std::uint64_t> hashes(size, 0);
  for (const Column& column : key) {
    for (std::size_t row = 0; row < size; ++row) hashes[row] = hash_on(hashes[row], column, row);
  }
  // The query will fail on such a row too, unless it filters it out first.
  for (const Fault& fault : faults) hashes[fault.row] = 0;
  Buffer<RowIndex> result(size);
  for (std::size_t row = 0; row < size; ++row)
    result[row] = static_cast<RowIndex>((hashes[row] >> 32U) * groups >> 32U);
  return result;
}

}  // namespace whilst
