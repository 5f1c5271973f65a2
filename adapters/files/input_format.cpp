#include "adapters/files/input_format.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/files/file_options.hpp"
#include "adapters/files/input_file.hpp"
#include "adapters/files/transcoder.hpp"
#include "adapters/formats/user_formats.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

std::string format_of_files(const sql::Declaration& declared, std::span<const std::string> files) {
  const auto format_of = [](const std::string& file) {
    return format_by_extension(file).value_or("jsonl");
  };
  for (const std::string& file : files) {
    if (format_of(file) == format_of(files[0])) continue;
    declared.place.value_or(declared.name)
        .at.fail(fmt::format("{} and {} seem to differ in format; narrow the glob, or set `format`",
                             printable(files[0]), printable(file)));
  }
  return files.empty() ? "jsonl" : format_of(files[0]);
}

std::optional<std::string> read_encoding(Settings& settings) {
  const Setting* setting = settings.find("encoding");
  if (setting == nullptr || same_name(setting->value, "UTF-8") || same_name(setting->value, "UTF8"))
    return std::nullopt;
  setting->value_at.blame([&] { return make_text_decoder(setting->value); });
  return setting->value;
}

}  // namespace

InputFormat::InputFormat(sql::Declaration& declared, std::span<const std::string> files,
                         const Extensions& extensions)
    : encoding_(read_encoding(declared.settings)) {
  Settings& settings = declared.settings;
  const auto given = read_format(settings, {"jsonl", "json", "csv", "tsv", "lines"},
                                 extensions.names<FileReader>());
  name_ = given ? *given : format_of_files(declared, files);
  if (const auto* reader = extensions.find<FileReader>(name_)) {
    reader_ = *reader;
    TextBuffer buffer;
    FieldMap fields(false);
    declared.name.at.blame([&] { return make_user_parser(buffer, fields, *reader, settings); });
    reader_settings_ = settings;
  }
  if (is("lines")) {
    if (!declared.columns) declared.columns = {{"line", Type::string}};
    if (declared.columns->size() != 1)
      declared.name.at.fail("the format `lines` has one column; take it apart in the query");
    line_column_ = declared.columns->front().name;
  }
  read_csv_options(declared, files);
  read_json_options(declared);
}

void InputFormat::read_csv_options(sql::Declaration& declared, std::span<const std::string> files) {
  Settings& settings = declared.settings;
  if (reader_) return;
  // With no files it reads senders or a recording of them, and the script may be for CSV too.
  if (!is_delimited() && !files.empty())
    refuse_csv_options(settings, {"delimiter", "header", "skip", "null", "decimal_mark",
                                  "skip_totals", "escape_formulas"});
  const std::optional<std::size_t> skip = settings.count("skip");
  csv_ = {.delimiter = read_delimiter(settings),
          .has_decimal_comma = settings.text("decimal_mark") == ",",
          .header = settings.boolean("header").value_or(true),
          .may_have_title = skip != 0,
          .is_all_at_hand = !files.empty() && !is_pipe_place(files[0]),
          .skips_totals = settings.boolean("skip_totals").value_or(false),
          .unescapes_formulas = settings.boolean("escape_formulas").value_or(true),
          .skip = skip.value_or(0),
          .null = settings.text("null"),
          .names = {}};
  if (is("tsv") && !csv_.delimiter) {
    csv_.delimiter = '\t';
    csv_.delimiter_may_differ = csv_.header && settings.find("format") == nullptr;
  }
  for (const Field& field : declared.columns.value_or(Schema())) csv_.names.push_back(field.name);
}

void InputFormat::read_json_options(sql::Declaration& declared) {
  const auto check_is_json = [&](const Location& at, std::string_view what) {
    if (!is("json") && !is("jsonl"))
      at.fail(fmt::format("{} is for JSON, and this input's format is {}", what, quote(name_)));
  };
  if (const Setting* rows = reader_ ? nullptr : declared.settings.find("rows")) {
    check_is_json(rows->name_at, "`rows`");
    json_ = {JsonLayout(rows->value_at.blame([&] { return parse_json_path(rows->value); })), true};
  }
  for (const std::pair<std::string, sql::Name>& column : declared.paths) {
    check_is_json(column.second.at, "PATH");
    column.second.at.blame(
        [&] { json_.layout.add_column(column.first, parse_json_path(column.second.text)); });
  }
  const auto is_value = [](const Field& field) { return same_name(field.name, "value"); };
  json_.takes_values = !declared.columns || !declared.paths.empty() ||
                       std::ranges::any_of(*declared.columns, is_value);
}

std::unique_ptr<RecordParser> InputFormat::make_parser_of_copies(TextBuffer& buffer,
                                                                 FieldMap& fields,
                                                                 bool are_lines) const {
  // Lines may be read as JSON after all, and the other way round.
  if (is("lines") || (are_lines && copying() == Copying::fields))
    return make_lines_parser(buffer, fields, is("lines") ? line_column_ : "line");
  return make_jsonl_parser(buffer, fields, json_.has_rows ? JsonOptions() : json_);
}

Copying InputFormat::copying() const {
  if (is("lines")) return Copying::lines;
  return (is("json") || is("jsonl")) && !json_.has_rows ? Copying::json : Copying::fields;
}

std::unique_ptr<RecordParser> InputFormat::make_parser(TextBuffer& buffer, FieldMap& fields) const {
  if (Settings settings = reader_settings_; reader_)
    return make_user_parser(buffer, fields, *reader_, settings);
  if (is("lines")) return make_lines_parser(buffer, fields, line_column_);
  if (is("json")) return make_json_parser(buffer, fields, json_);
  return is("jsonl") ? make_jsonl_parser(buffer, fields, json_)
                     : make_csv_parser(buffer, fields, csv_);
}

}  // namespace whilst
