#include "operators/over/row_order.hpp"

#include <boost/sort/pdqsort/pdqsort.hpp>

namespace whilst {

RowOrder::RowOrder(const OverSpec& spec, std::span<const std::size_t> last_ties)
    : keys_(spec.order), peer_keys_(keys_.size()) {
  if (!spec.ties) return;
  for (const std::size_t column : *spec.ties) keys_.push_back({column});
  for (const std::size_t column : last_ties) keys_.push_back({column});
}

/// Where those of two rows differ, they give their order.
std::int64_t RowOrder::prefix(RowIndex row) const {
  const SortColumn& key = keys_[0];
  const Column& column = columns_[key.position];
  if (column.is_null(row)) return key.nulls_first ? INT64_MIN : INT64_MAX;
  std::int64_t word = 0;
  if (!holds_text(column.type())) {
    word = comparable(column, row);
  } else if (column.type() != Type::json) {
    const std::string_view text = column.string(row);
    for (std::size_t i = 0; i + 1 < sizeof(word); ++i)
      word = word * 256 + (i < text.size() ? static_cast<unsigned char>(text[i]) : 0);
  }
  return key.descending ? ~word : word;
}

void RowOrder::sort(std::span<RowIndex> rows) const {
  constexpr std::size_t kFew = 16;
  const auto by_values = [this](RowIndex a, RowIndex b) { return is_before(a, b); };
  if (rows.size() <= kFew || keys_.empty()) {
    std::ranges::sort(rows, by_values);
    return;
  }
  using Item = std::pair<std::int64_t, RowIndex>;
  std::vector<Item> items;
  items.reserve(rows.size());
  for (const RowIndex row : rows) items.emplace_back(prefix(row), row);
  boost::sort::pdqsort(items.begin(), items.end(), [&](const Item& a, const Item& b) {
    return a.first != b.first ? a.first < b.first : by_values(a.second, b.second);
  });
  std::ranges::transform(items, rows.begin(), &Item::second);
}

RowOrder::Leaders RowOrder::leaders(Rows sorted, const OverSpec::Top& top) const {
  const auto last = static_cast<std::size_t>(std::max<std::int64_t>(top.last, 0));
  if (top.rank == OverCall::Kind::row_number)
    return {std::min(sorted.size(), last), sorted.size() >= last};
  const bool is_dense = top.rank == OverCall::Kind::dense_rank;
  std::size_t groups = 0;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (i > 0 && are_peers(sorted[i - 1], sorted[i])) continue;
    if ((is_dense ? groups : i) >= last) return {i, true};
    ++groups;
  }
  return {sorted.size(), (is_dense ? groups : sorted.size()) >= last};
}

}  // namespace whilst
