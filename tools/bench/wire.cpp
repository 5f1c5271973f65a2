#include "wire.hpp"

#include <charconv>

namespace whilst::bench {

std::string script_of(std::string_view sql, std::string_view place) {
  return fmt::format(
      "CREATE INPUT l {0}; CREATE INPUT r {0}; "
      "CREATE OUTPUT out TO '{2}' WITH (shape = 'interval') AS {1}",
      "(key INT, value INT) FROM 'tcp://:0' WITH (unit = 'ticks', delay = 0)", sql, place);
}

std::string line_of(const Sent& event) {
  return fmt::format("{{\"start\":{},\"end\":{},\"key\":{},\"value\":{}}}\n", event.start,
                     event.end, event.item.key, event.item.value);
}

Tally tally_of(const Workload& workload, std::string_view lines) {
  const std::string_view first = lines.substr(0, lines.find('\n'));
  std::vector<ColumnBuilder> fields;
  while (std::ssize(fields) < std::ranges::count(first, ':')) fields.emplace_back(Type::integer);
  std::size_t next = 0;
  for (std::size_t at = lines.find(':'); at != std::string_view::npos;
       at = lines.find(':', at + 1)) {
    std::int64_t value = 0;
    const bool is_number = std::from_chars(&lines[at + 1], lines.end(), value).ec == std::errc();
    ColumnBuilder& field = fields[next++ % fields.size()];
    is_number ? field.add_integer(value) : field.add_null();
  }
  EventBatch results{fields.at(0).share().words(), fields.at(1).share().words()};
  for (const ColumnBuilder& field : std::span(fields).subspan(2))
    results.columns.push_back(field.share());
  Tally tally;
  workload.fold(results, tally);
  return tally;
}

std::array<std::string, 2> texts_of(std::span<const Sent> events) {
  std::array<std::string, 2> texts;
  for (const Sent& event : events) texts.at(event.is_right ? 1 : 0) += line_of(event);
  return texts;
}

std::string last_cti() { return fmt::format("{{\"$cti\":{}}}\n", kForever / 2); }

}  // namespace whilst::bench
