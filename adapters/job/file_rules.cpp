#include "adapters/job/file_rules.hpp"

#include "adapters/sql/script.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

void fit_to_files(InputOptions& options, const FileFacts& files) {
  // Two files may have the same start, though neither has it twice.
  if (files.count > 1 && options.progress != Progress::shared &&
      options.advance == Advance::strict && !options.delay)
    options.advance = Advance::increasing;
  // FileMerge gives each file its own CTI, and the engine sees one producer.
  options.progress = Progress::shared;
  if (files.are_served) {
    options.late = options.late.value_or(Late::drop);
    options.on_error = options.on_error.value_or(OnError::skip);
  }
  if (!files.are_regular) return;
  // A script for live inputs runs on their recordings too, to which today's clock means nothing.
  options.never_stalls = true;
  options.idle.reset();
  if (options.advance == Advance::clock || options.arrival) {
    options.advance.reset();
    options.delay.reset();
  }
}

InputOptions options_when_reloaded(std::string place) {
  return {.time = TimeKind::calendar,
          .advance = Advance::manual,
          .on_error = OnError::skip,
          .never_stalls = true,
          .source = std::move(place)};
}

void add_file_column(Schema& schema) {
  std::erase_if(schema, [](const Field& field) { return same_name(field.name, sql::kFileColumn); });
  schema.push_back({std::string(sql::kFileColumn), Type::string});
}

void name_file(TextRecord& record, FieldMap& fields, std::string_view file) {
  const std::size_t slot = fields.share(sql::kFileColumn);
  record.cells.resize(fields.names().size());
  record.cells[slot] = {Cell::Kind::text, file};
}

}  // namespace whilst
