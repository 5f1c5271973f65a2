#include "forms.hpp"

#include <fmt/core.h>

#include "workloads.hpp"

namespace whilst::bench {

EventBatch with_text_keys(const Events& events) {
  ColumnBuilder names(Type::string);
  for (const std::int64_t key : events.keys) names.add_string(fmt::format("host-{}.example", key));
  EventBatch batch = as_batch(events);
  batch.columns[0] = names.share();
  return batch;
}

EventBatch with_two_keys(const Events& events) {
  constexpr std::int64_t kParts = 32;
  ColumnBuilder keys(Type::integer);
  ColumnBuilder parts(Type::integer);
  for (const std::int64_t key : events.keys) {
    keys.add_integer(key / kParts);
    parts.add_integer(key % kParts);
  }
  return {
      events.starts, events.ends, {keys.share(), parts.share(), {Type::integer, events.values}}};
}

EventBatch as_edges(const Events& events) {
  std::vector<std::tuple<Time, EventKind, RowIndex>> edges;
  for (RowIndex row = 0; row < events.size(); ++row) {
    edges.emplace_back(events.starts[row], EventKind::start_edge, row);
    edges.emplace_back(events.ends[row], EventKind::end_edge, row);
  }
  std::ranges::sort(edges);
  std::vector<EventKind> kinds;
  std::vector<RowIndex> rows;
  for (const auto& [time, kind, row] : edges) {
    kinds.push_back(kind);
    rows.push_back(row);
  }
  EventBatch batch = as_batch({events.starts.gather(rows), events.ends.gather(rows),
                               events.keys.gather(rows), events.values.gather(rows)});
  batch.kinds = std::move(kinds);
  return batch;
}

}  // namespace whilst::bench
