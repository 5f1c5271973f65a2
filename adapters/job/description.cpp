#include "adapters/job/description.hpp"

#include "engine/store/pack.hpp"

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

std::string RunDescription::to_bytes() const {
  Packer out;
  out(is_live, inputs);
  for (const InputDescription& input : inputs) out(input.conventions);
  out(threads, batch_size, has_state, script, generations, revision, reload);
  return std::move(out.bytes());
}

RunDescription RunDescription::from_bytes(std::string_view bytes) {
  RunDescription run;
  Unpacker in(bytes);
  in(run.is_live, run.inputs);
  for (InputDescription& input : run.inputs) {
    if (in.is_done()) {
      input.arrival_gap = 0;
    } else {
      in(input.conventions);
    }
  }
  if (!in.is_done())
    in(run.threads, run.batch_size, run.has_state, run.script, run.generations, run.revision,
       run.reload);
  return run;
}

}  // namespace whilst::record
