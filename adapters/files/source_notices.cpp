#include "adapters/files/source_notices.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

bool lists(std::span<const std::string> names, std::string_view name) {
  return std::ranges::any_of(names, [&](const std::string& n) { return same_name(n, name); });
}

}  // namespace

void SourceNotices::say(std::string_view text) const {
  notify_(fmt::format("{}: input {}: {}", printable(file_), quote(input_), text));
}

void SourceNotices::no_time_column() const {
  say(fmt::format(
      "its first record has no start, time, timestamp, ts or @timestamp, so it is a table, live at "
      "all times; name its times with --with {0}.time=COLUMN, or {0}.start= and {0}.end=, or "
      "silence this with --with {0}.shape=table",
      printable(input_)));
}

void SourceNotices::no_end_column() const {
  say(fmt::format(
      "it has no `end`, so its events last forever; name one with --with {0}.end=COLUMN, or say "
      "--with {0}.shape=point or {0}.shape=interval",
      printable(input_)));
}

void SourceNotices::strays(const Survey& survey, bool delimited, const ColumnTest& matters) const {
  for (const Field& column : survey.columns()) {
    const std::optional<TypeGuess::Stray> stray = survey.stray_in(column.name);
    if (!stray || !matters(column.name)) continue;
    say(fmt::format("{} mostly holds numbers, but is a STRING because line {} has {}; {}",
                    quote(column.name), stray->line, quote(stray->text),
                    delimited ? "if that means no value, give it as the option `null`"
                              : "TRY_CAST reads the numbers"));
  }
}

void SourceNotices::absent_columns(const InputUse& use, std::span<const std::string> fields) const {
  for (std::size_t i = 0; i < use.schema.size(); ++i) {
    const std::string& column = use.schema[i].name;
    if (!use.reads[i] || lists(fields, column)) continue;
    say(fmt::format("it has no field {}, so that column is null{}", quote(column),
                    did_you_mean(column, fields)));
  }
}

void SourceNotices::new_fields(const Survey& survey, std::span<const std::string> fields) {
  constexpr std::size_t kMostShown = 5;
  for (; fields_checked_ < fields.size() && new_fields_ < kMostShown; ++fields_checked_) {
    const std::string& field = fields[fields_checked_];
    if (field.starts_with('$') || lists(survey.all_fields(), field)) continue;
    ++new_fields_;
    say(
        fmt::format("the field {} is left out, since the columns were inferred from the first {}; "
                    "list them in CREATE INPUT",
                    quote(field), count_of(survey.events(), "record")));
  }
}

void SourceNotices::infinite_times(const Decoder::InfiniteTimes& counts) const {
  if (counts.null_starts > 0) {
    say(count_of(counts.null_starts, "event") + " had a null start, which means live since always");
  }
  if (counts.far_ends > 0) {
    say(count_of(counts.far_ends, "event") +
        " had an end past the range of time, which means forever; is that a mistake of `unit` or "
        "of the year?");
  }
}

}  // namespace whilst
