#include "adapters/hosted/event_text.hpp"

#include "adapters/formats/json/json_encoders.hpp"
#include "adapters/hosted/parcel.hpp"

namespace whilst::hosted {
namespace {

/// A line for each. They are all edges, or none is.
Buffer<char> as_json_lines(const Script& script, std::size_t input, EventBatch events) {
  RecordLayout layout{{}, script.plan().internals().specs[input]->options.time};
  if (events.ends.empty()) layout.shape = Shape::point;
  if (events.kind(0) != EventKind::interval) layout.shape = Shape::edge;
  const std::vector<Column> columns = std::exchange(events.columns, {});
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (columns[column].size() == 0) continue;
    events.columns.push_back(columns[column]);
    layout.columns.push_back({script.use_of(input).schema[column].name, columns[column].type()});
  }
  Buffer<char> text;
  make_jsonl_encoder(layout)->write(events, text);
  return text;
}

}  // namespace

std::string event_text(const Script& script, std::size_t input, const EventBatch& events,
                       RowIndex row) {
  const Buffer<char> line = as_json_lines(script, input, events.slice(row, 1));
  return {line.data(), line.size() - 1};
}

Column end_edge_texts(const Script& script, std::size_t input, const EventBatch& events) {
  const auto is_end = [&](RowIndex row) { return events.kind(row) == EventKind::end_edge; };
  const Buffer<RowIndex> ends = rows_where(events.kinds.size(), is_end);
  if (ends.empty()) return {};
  const Buffer<char> lines = as_json_lines(script, input, gather(events, ends));
  std::string_view rest(lines.data(), lines.size());
  ColumnBuilder texts(Type::string);
  for (RowIndex row = 0; row < events.size(); ++row) {
    const std::size_t length = is_end(row) ? rest.find('\n') : 0;
    texts.add_string(rest.substr(0, length));
    if (length > 0) rest.remove_prefix(length + 1);
  }
  return texts.share();
}

}  // namespace whilst::hosted
