#include "adapters/record/description.hpp"

namespace whilst::record {

InputDescription::InputDescription(const sql::Declaration& declared, Source from,
                                   const Schema& schema)
    : name(declared.name.text), source(from) {
  for (const Field& field : schema) {
    if (field.name != sql::kFileColumn) columns.emplace_back(field.name, field.type);
  }
  for (const Setting& setting : declared.settings.all())
    options.emplace_back(setting.name, setting.value);
  for (const auto& [column, path] : declared.paths) paths.emplace_back(column, path.text);
}

Schema InputDescription::schema() const {
  Schema all;
  for (const auto& [column, type] : columns) all.push_back({column, type});
  return all;
}

}  // namespace whilst::record
