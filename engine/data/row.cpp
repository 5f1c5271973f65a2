#include <fmt/format.h>

#include <algorithm>
#include <whilst/row.hpp>

#include "engine/text/wording.hpp"

namespace whilst::detail {
namespace {

std::string describe(const Schema& schema) {
  std::vector<std::string> fields;
  for (const Field& field : schema) {
    fields.push_back(fmt::format("{} {}", printable(field.name), type_name(field.type)));
  }
  return fmt::format("({})", fmt::join(fields, ", "));
}

}  // namespace

void refuse_null(std::string_view field) {
  throw RunError(fmt::format("{} is null, which its C++ type cannot hold; make it a std::optional",
                             quote(field)));
}

void refuse_range(std::string_view field, std::int64_t value) {
  throw RunError(fmt::format("{} is {}, which its C++ type cannot hold", quote(field), value));
}

void check_record(const Record& record, std::span<const ColumnBuilder> columns) {
  if (record.size() != columns.size()) {
    throw QueryError(fmt::format("a record has {}, but its input has {}",
                                 count_of(record.size(), "value"),
                                 count_of(columns.size(), "column")));
  }
  for (std::size_t i = 0; i < record.size(); ++i) {
    if (record[i].is_null() || holds(record[i].type(), columns[i].type())) continue;
    throw QueryError(fmt::format("value {} of a record is {}, but its column is {}", i + 1,
                                 type_name(record[i].type()), type_name(columns[i].type())));
  }
}

void check_schema(const Schema& actual, const Schema& expected, bool by_name,
                  std::string_view what) {
  const auto same = [=](const Field& a, const Field& b) {
    return holds(a.type, b.type) && (!by_name || same_name(a.name, b.name));
  };
  if (std::ranges::equal(actual, expected, same)) return;
  throw QueryError(fmt::format("{} has the columns {}, but the C++ row has {}", quote(what),
                               describe(actual), describe(expected)));
}

}  // namespace whilst::detail
