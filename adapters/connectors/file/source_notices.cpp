#include "adapters/connectors/file/source_notices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr std::size_t kMostShown = 5;

bool lists(std::span<const std::string> names, std::string_view name) {
  return std::ranges::any_of(names, [&](const std::string& n) { return same_name(n, name); });
}

std::vector<std::string> absent(const InputUse& use, std::span<const std::string> fields) {
  std::set<std::string> present{std::string(sql::kFileColumn)};
  for (const std::string& field : fields) present.insert(lower_case(field));
  std::vector<std::string> columns;
  for (std::size_t i = 0; i < use.schema.size(); ++i) {
    if (use.reads[i] && !present.contains(lower_case(use.schema[i].name)))
      columns.push_back(use.schema[i].name);
  }
  return columns;
}

std::string advice_on_cast(const std::string& column, std::string_view example) {
  if (parse_real(example)) return fmt::format("write CAST({} AS DOUBLE)", column);
  if (is_plain_amount(example))
    return fmt::format("write CAST(regexp_replace({}, '[^-0-9.]', '', 'g') AS DOUBLE)", column);
  return "give it a decimal point and a minus with regexp_replace, and CAST(… AS DOUBLE) that";
}

}  // namespace

void SourceNotices::say(std::string_view text) const {
  notify_(fmt::format("{}: input {}: {}", printable(file_), quote(input_), text));
}

void SourceNotices::once(const std::string& file, const std::string& text) {
  const bool is_new_file = !said_.contains(file);
  if (is_new_file && said_.size() > kMostShown) return;
  if (!said_[file].insert(text).second) return;
  if (is_new_file && said_.size() > kMostShown) {
    say("more of its files have such notices, which are not shown");
  } else {
    SourceNotices(notify_, input_, file).say(text);
  }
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

void SourceNotices::strays(const Inference& inference, bool delimited,
                           const ColumnTest& matters) const {
  for (const Field& column : inference.columns()) {
    const TypeGuess& guess = *inference.guess_of(column.name);
    const std::optional<TypeGuess::Example> stray = guess.stray();
    if (!stray || !matters(column.name)) continue;
    if (delimited && NumberReadings(trim(stray->text)).is_number() &&
        stray->text.find(',') != std::string::npos) {
      say(
          fmt::format("{0} is a STRING because line {1} has {2}; if that is a number, say which is "
                      "the decimal mark: --with {3}.decimal_mark=, or {3}.decimal_mark=.",
                      quote(column.name), stray->line, quote(stray->text), printable(input_)));
      continue;
    }
    std::string_view cure = delimited ? "if that means no value, give it as the option `null`"
                                      : "TRY_CAST reads the others";
    if (delimited && is_total_word(stray->text))
      cure = "to leave a row of totals out, set `skip_totals` to true";
    if (guess.amount()) cure = "CAST what is left once its signs are removed";
    say(fmt::format("{} mostly holds {}, but is a STRING because line {} has {}; {}",
                    quote(column.name), guess.has_times() ? "times" : "numbers", stray->line,
                    quote(stray->text), cure));
  }
}

void SourceNotices::ordered_as_text(const Inference& inference, const std::string& column,
                                    bool is_sample) const {
  for (const Field& field : inference.columns()) {
    if (!same_name(field.name, column)) continue;
    const TypeGuess& guess = *inference.guess_of(field.name);
    if (is_sample && guess.has_no_values()) {
      say(
          fmt::format("{} is ordered as text, since the first {} have no value in it; list its "
                      "type in CREATE INPUT",
                      quote(field.name), count_of(inference.events(), "record")));
    }
    const std::optional<TypeGuess::Example> amount = guess.amount();
    if (!amount) continue;
    say(fmt::format(
        "{} is a STRING, so it is ordered as text, with 10 before 9, though its values look like "
        "numbers, such as {}; {}",
        quote(field.name), quote(amount->text),
        advice_on_cast(printable(field.name), amount->text)));
  }
}

void SourceNotices::absent_columns(const InputUse& use, std::span<const std::string> fields,
                                   std::span<const std::pair<std::string, sql::Name>> paths) const {
  const std::vector<std::string> columns = absent(use, fields);
  if (columns.size() > 2) {
    say(fmt::format("it has nothing for {}, so those columns are null", quote_list(columns, "or")));
    return;
  }
  for (const std::string& column : columns) {
    const auto path = std::ranges::find(paths, column, &std::pair<std::string, sql::Name>::first);
    say(path == paths.end()
            ? fmt::format("it has no field {}, so that column is null{}", quote(column),
                          did_you_mean(column, fields))
            : fmt::format("nothing is at {}, so column {} is null; a PATH minds letter case, and "
                          "begins at the document even with `rows`",
                          quote(path->second.text), quote(column)));
  }
}

void SourceNotices::refuse_foreign_header(const std::string& file, const InputUse& use,
                                          std::span<const std::string> header) const {
  const auto is_named = [&](const Field& column) { return lists(header, column.name); };
  if (absent(use, header).empty() || std::ranges::any_of(use.schema, is_named)) return;
  throw RunError(
      fmt::format("{}: input {}: its first row, {}, names none of the columns; if that row is "
                  "data, add --with {}.header=false",
                  printable(file), quote(input_), quote(fmt::to_string(fmt::join(header, ","))),
                  printable(input_)));
}

void SourceNotices::absent_in_file(const std::string& file, const InputUse& use,
                                   std::span<const std::string> header) {
  if (!absent(use, header).empty() && ++lacking_files_ <= kMostShown)
    SourceNotices(notify_, input_, file).absent_columns(use, header, {});
}

void SourceNotices::new_fields(const Inference& inference, std::span<const std::string> fields) {
  for (; fields_checked_ < fields.size() && new_fields_ < kMostShown; ++fields_checked_) {
    const std::string& field = fields[fields_checked_];
    if (field.starts_with('$') || lists(inference.all_fields(), field)) continue;
    ++new_fields_;
    say(
        fmt::format("the field {} is left out, since the columns were inferred from the first {}; "
                    "list them in CREATE INPUT",
                    quote(field), count_of(inference.events(), "record")));
  }
}

void SourceNotices::null_starts(std::size_t count) const {
  if (count > 0) say(count_of(count, "event") + " had a null start, which means live since always");
}

}  // namespace whilst
