#include "adapters/job/endless_text.hpp"

#include <fmt/format.h>

#include "adapters/job/file_rules.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

EndlessText::EndlessText(sql::Declaration& declared, const Extensions& extensions)
    : format(declared, {}, extensions),
      options(read_input_options(declared.settings)),
      time_options(TimeOptions::read(declared.settings)),
      times(TimeLayout::for_any_record(time_options)),
      computed_times(ComputedTime::all_of(time_options, declared.columns.value_or(Schema()))) {
  if (format.encoding())
    declared.settings.find("encoding")
        ->value_at.fail("senders and followed files are read as UTF-8");
  ignore_input_connectors(declared.settings);
  declared.settings.refuse_unknown("an input");
  options.progress = options.progress.value_or(Progress::shared);
  options.points = time_options.shape == InputShape::point ||
                   (time_options.time && !time_options.end && !time_options.shape);
}

void EndlessText::default_to_arrival(Settings& settings) {
  for (const char* name : {"time", "start", "end", "shape", "advance", "delay", "idle"}) {
    if (settings.find(name) != nullptr) return;
  }
  options.arrival = time_options.by_arrival = true;
  times = TimeLayout::for_any_record(time_options);
}

sql::BoundInput EndlessText::add_to(Query& query, const sql::Declaration& declared,
                                    bool names_files) const {
  if (!declared.columns) {
    declared.name.at.fail(fmt::format(
        "there is no data yet to infer columns from, so list them, as in CREATE INPUT {} "
        "(host STRING, load DOUBLE)",
        is_address(declared.name.text) ? "events" : printable(declared.name.text)));
  }
  Schema schema = *declared.columns;
  if (names_files) add_file_column(schema);
  InputOptions timed = options;
  timed.time = times.kind;
  const auto add = [&] { return query.input(declared.name.text, schema, timed); };
  return {declared.name, {declared.name.at.blame(add), times.columns()}};
}

void EndlessText::check_use(const Source& source) const {
  if (times.kind != TimeKind::timeless || !source.use().needs_ctis) return;
  source.declared().name.at.fail(
      "the query waits for the whole of this table, and what senders send never ends; give its "
      "rows times, or make it a file with `reload`");
}

Decoder::Options EndlessText::decoding(const Source& source, bool keep_text, bool is_recorded,
                                       Conventions::Clock clock) const {
  return {.times = times,
          .time_options = time_options,
          .conventions = std::make_shared<Conventions>(std::move(clock)),
          .use = source.use(),
          .keep_text = keep_text,
          .copying = is_recorded ? format.copying : Copying::none,
          .is_read = source.read_test()};
}

record::InputDescription EndlessText::describe(const Source& source) const {
  record::InputDescription input(source.declared(), record::InputDescription::Source::senders,
                                 source.use().schema);
  input.format = format.name();
  input.times = times;
  return input;
}

}  // namespace whilst
