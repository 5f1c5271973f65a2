#include "adapters/job/message_text.hpp"

#include "adapters/formats/registry.hpp"
#include "adapters/job/file_rules.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

void default_to_timestamp(EndlessText& text, const Location& at) {
  TimeOptions& given = text.time_options;
  const Format* format = find_built_in_format(text.format.name());
  const bool has_own_times = format != nullptr && !format->usual_delay.empty();
  if (has_own_times || given.time || given.start || given.by_arrival) return;
  if (given.shape.value_or(InputShape::point) != InputShape::point && !given.end) return;
  given.time = {"time", std::string(sql::kTimestampColumn), at, at};
  text.options.points = !given.end;
  text.times = TimeLayout::for_any_record(given);
}

}  // namespace

EndlessText text_of_messages(sql::Declaration& declared, const Extensions& extensions,
                             bool is_live) {
  if (is_live) declared = with_live_defaults(std::move(declared));
  Settings& settings = declared.settings;
  const std::string format = lower_case(settings.text("format").value_or("json"));
  // Either takes a message of any layout.
  if (format == "json") settings.add({"format", "jsonl", declared.name.at, declared.name.at});
  if (format == "csv" || format == "tsv") {
    add_default(declared, "header", "false");
    add_default(declared, "delimiter", format == "csv" ? "," : "\t");
    if (!declared.columns && settings.boolean("header") == false)
      declared.name.at.fail("list the columns, or set `header` if each message begins with one");
  }
  // Those of the message are none of a record's fields.
  sql::Declaration plain = declared;
  if (plain.columns) std::erase_if(*plain.columns, sql::is_message_column);
  EndlessText text(plain, extensions);
  for (const Field& column : declared.columns.value_or(Schema())) {
    if (sql::is_message_column(column)) plain.columns->push_back(column);
  }
  declared = std::move(plain);

  text.keeps_tombstones =
      declared.settings.choice<bool>("tombstones", {{"skip", false}, {"keep", true}}) == true;
  text.format.copying = Copying::fields;
  text.options.source = declared.place->text;
  text.options.progress = Progress::shared;
  if (!is_live) {
    fit_to_files(text.options, {1, true, false});
    text.options.arrival = text.time_options.by_arrival = false;
  }
  if (is_live) {
    text.options.late = text.options.late.value_or(Late::drop);
    text.options.on_error = text.options.on_error.value_or(OnError::skip);
  }
  default_to_timestamp(text, declared.name.at);
  return text;
}

}  // namespace whilst
